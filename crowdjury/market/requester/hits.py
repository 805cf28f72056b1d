"""Operations on HITs and HIT types."""

from sqlalchemy import ColumnElement
from sqlmodel import col, select

from crowdjury.market.refusals import Invalid, Refusal, unsupported
from crowdjury.market.requester import limits
from crowdjury.market.requester.call import Call, present
from crowdjury.market.requester.qualifications import own_type
from crowdjury.market.screening.requirements import SYSTEM_TYPES, Requirement
from crowdjury.market.store import new_id
from crowdjury.market.tables import HIT, TypeRequirement
from crowdjury.market.work import hit_types, hits
from crowdjury.money import from_cents
from crowdjury.protocol import Json

TOKEN_SECONDS = 24 * 3600


def own_hit(call: Call, hit_id: str | None = None, *, lock: bool = False) -> HIT:
    """Return a HIT, by default the one that the call names. Another requester's does not exist."""
    hit_id = hit_id or call.given["HITId"]
    hit = call.tx.get(HIT, hit_id, lock=lock)
    if hit is None or hit.requester_id != call.requester_id:
        raise Refusal("HITDoesNotExist", f"Hit {hit_id} does not exist.")
    return hit


def need_state(hit: HIT, *states: str) -> HIT:
    """Return a HIT that is in one of `states`; by default, in any but Disposed."""
    states = states or ("Assignable", "Unassignable", "Reviewable", "Reviewing")
    if hit.status not in states:
        raise Refusal(
            "InvalidHITState",
            f"This HIT is currently in the state '{hit.status}'. "
            f"This operation can be called with a status of: {', '.join(states)}",
        )
    return hit


def show_hit(call: Call, hit: HIT) -> Json:
    terms = hit_types.load(call.tx, hit.type_id)
    return present(
        HITId=hit.id,
        HITTypeId=terms.id,
        HITGroupId=terms.group_id,
        CreationTime=hit.created,
        Title=terms.title,
        Description=terms.description,
        Question=None if call.given.get("OmitQuestion") else hits.question(call.tx, hit.id),
        Keywords=terms.keywords or None,
        HITStatus=hit.status,
        MaxAssignments=hit.max_assignments,
        Reward=from_cents(terms.reward),
        AutoApprovalDelayInSeconds=terms.approval_delay,
        Expiration=hit.expires,
        AssignmentDurationInSeconds=terms.duration,
        RequesterAnnotation=hit.annotation,
        QualificationRequirements=[requirement.shown() for requirement in terms.requirements],
        HITReviewStatus="NotReviewed",
        NumberOfAssignmentsPending=hit.pending,
        NumberOfAssignmentsAvailable=hit.available,
        NumberOfAssignmentsCompleted=hit.completed,
    )


def create_hit_type(call: Call) -> Json:
    given = call.given
    reward = limits.cents(given, "Reward", least=0)
    if reward and call.tx.market.settings.lab:
        raise Refusal("NotAPaidMarket", "A lab site shows no earnings, so its HITs can have no Reward.")
    requirements = []
    for asked in given.get("QualificationRequirements", ()):
        requirement = Requirement.read(asked)
        requirement.check()
        if asked.get("RequiredToPreview") not in (None, requirement.guards != "Accept"):
            raise Invalid("RequiredToPreview contradicts ActionsGuarded. Send ActionsGuarded alone.")
        if requirement.type_id not in SYSTEM_TYPES:
            own_type(call, requirement.type_id)
        requirements.append(requirement)
    type_id = hit_types.register(
        call.tx,
        requirements,
        requester_id=call.requester_id,
        title=given["Title"],
        description=given["Description"],
        keywords=given.get("Keywords", ""),
        reward=reward,
        duration=given["AssignmentDurationInSeconds"],
        approval_delay=given.get("AutoApprovalDelayInSeconds", limits.MAX_APPROVAL_DELAY),
    )
    return {"HITTypeId": type_id}


def create_hit(call: Call) -> Json:
    return create_hit_with_hit_type(Call(call.tx, call.requester_id, call.given | create_hit_type(call)))


def create_hit_with_hit_type(call: Call) -> Json:
    given, hit_id = call.given, new_id()
    if "Question" not in given:
        raise Invalid("Question is required.")
    call.checked_page("Question")
    if first := call.claim_token("hit", hit_id, lifetime=TOKEN_SECONDS):
        raise Refusal("HitAlreadyExists", f'The HIT with ID "{first}" already exists.')
    hit = hits.create(
        call.tx,
        hit_id,
        hit_types.owned(call.tx, call.requester_id, given["HITTypeId"]),
        given["Question"],
        lifetime=given["LifetimeInSeconds"],
        max_assignments=given.get("MaxAssignments", 1),
        annotation=given.get("RequesterAnnotation"),
    )
    return {"HIT": show_hit(call, hit)}


def get_hit(call: Call) -> Json:
    return {"HIT": show_hit(call, own_hit(call))}


def list_hits(call: Call) -> Json:
    return _list(call)


def list_hits_for_qualification_type(call: Call) -> Json:
    type_id = call.given["QualificationTypeId"]
    if type_id not in SYSTEM_TYPES:
        own_type(call, type_id)
    using = select(TypeRequirement.type_id).where(TypeRequirement.qualification_type_id == type_id)
    return _list(call, col(HIT.type_id).in_(using))


def list_reviewable_hits(call: Call) -> Json:
    conditions = [col(HIT.status) == call.given.get("Status", "Reviewable")]
    if type_id := call.given.get("HITTypeId"):
        conditions.append(col(HIT.type_id) == type_id)
    return _list(call, *conditions)


def create_additional_assignments_for_hit(call: Call) -> None:
    call.once("extension")
    hit = need_state(own_hit(call, lock=True))
    more = call.given["NumberOfAdditionalAssignments"]
    most = 9 if hit.max_assignments < 10 else limits.MAX_ASSIGNMENTS
    if hit.max_assignments + more > most:
        raise Refusal(
            "InvalidMaximumAssignmentsIncrease",
            f"This HIT has {hit.max_assignments:,} assignments and cannot be extended past {most:,}. Create another.",
        )
    with hits.changing(call.tx, hit) as changed:
        changed.max_assignments += more
        changed.available += more


def update_expiration_for_hit(call: Call) -> None:
    hit = need_state(own_hit(call, lock=True))
    expires = int(call.given["ExpireAt"])
    if expires > call.tx.now + limits.YEAR:
        raise Invalid("ExpireAt must be within 365 days.")
    hits.set_expiry(call.tx, hit, expires if expires > call.tx.now else min(hit.expires, call.tx.now))


def update_hit_type_of_hit(call: Call) -> None:
    hit = need_state(own_hit(call, lock=True))
    new = hit_types.owned(call.tx, call.requester_id, call.given["HITTypeId"])
    with hits.changing(call.tx, hit) as changed:
        changed.type_id, changed.type_seq, changed.group_id = new.id, new.seq, new.group_id


def update_hit_review_status(call: Call) -> None:
    before, after = ("Reviewing", "Reviewable") if call.given.get("Revert") else ("Reviewable", "Reviewing")
    call.tx.update(HIT, need_state(own_hit(call, lock=True), before).id, status=after)


def delete_hit(call: Call) -> None:
    hit = need_state(own_hit(call, lock=True), "Reviewable", "Reviewing")
    if undecided := hit.max_assignments - hit.available - hit.completed:
        raise Refusal("InvalidHITState", f"Approve or reject this HIT's {undecided} submitted assignments first.")
    call.tx.update(HIT, hit.id, status="Disposed")


def list_review_policy_results_for_hit(call: Call) -> None:
    raise unsupported("A review policy", "Read the work with ListAssignmentsForHIT.")


def update_notification_settings(call: Call) -> None:
    raise unsupported("Notification by SQS, SNS or email", "Poll ListReviewableHITs or ListAssignmentsForHIT.")


send_test_event_notification = update_notification_settings


def _list(call: Call, *conditions: ColumnElement[bool]) -> Json:
    query = select(HIT.seq, HIT).where(HIT.requester_id == call.requester_id, HIT.status != "Disposed", *conditions)
    return call.page("HITs", query, lambda hit: show_hit(call, hit))
