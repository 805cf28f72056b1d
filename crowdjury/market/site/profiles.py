"""The signed-in worker's profile, within their recruiter's limits. A sitting that has ended raises `Redirect`."""

from crowdjury.market.prolific import hooks
from crowdjury.market.screening import eligibility
from crowdjury.market.screening.eligibility import Profile, Scope
from crowdjury.market.site.web import Visit


def scope_of(visit: Visit) -> Scope:
    return hooks.scope(visit.tx, visit.signed_in, visit.catalogue) if visit.signed_in.recruiter else Scope()


def profile_of(visit: Visit) -> Profile:
    return eligibility.profile(visit.tx, visit.signed_in, scope_of(visit))
