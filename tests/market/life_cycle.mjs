// A HIT's life cycle through @aws-sdk/client-mturk. It prints the HIT's id, waits for a line, and prints what it read.
import { once } from "node:events";
import { createRequire } from "node:module";

const { MTurk, paginateListHITs } = createRequire(`${process.env.CROWDJURY_TEST_NODE_PROJECT}/`)("@aws-sdk/client-mturk");
const [endpoint, parameters] = process.argv.slice(2);
const client = new MTurk({ endpoint, region: "us-east-1" });

const create = () => client.createHIT({ ...JSON.parse(parameters), UniqueRequestToken: "once" });
const { HITId } = (await create()).HIT;
const repeated = await create().catch((error) => error.TurkErrorCode);
console.log(HITId);
await once(process.stdin, "data");

const listed = [];
for await (const page of paginateListHITs({ client, pageSize: 1 }, {})) listed.push(...page.HITs.map((hit) => hit.HITStatus));
const [{ AssignmentId, WorkerId, Answer }] = (await client.listAssignmentsForHIT({ HITId })).Assignments;
await client.approveAssignment({ AssignmentId });
await client.sendBonus({ AssignmentId, WorkerId, BonusAmount: "0.05", Reason: "Thanks" });
await client.updateExpirationForHIT({ HITId, ExpireAt: new Date(0) });
await client.deleteHIT({ HITId });
console.log(JSON.stringify({ repeated, listed, Answer }));
