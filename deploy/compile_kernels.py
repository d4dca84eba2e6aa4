"""Does a little of each worker's work while the image is built, so that containers start compiled."""

from datetime import UTC, datetime

from pipeline.history import DAY
from pipeline.ladder.ladder import Ladder
from pipeline.ladder.log import Entry, apply_batch
from pipeline.ladder.solves import plan_solve
from pipeline.matchmaking.ledger import from_rows
from pipeline.matchmaking.policy import build_policy
from pipeline.rating.prediction import Entrant, predict
from pipeline.synthetic import generate
from schemas.events import Event, Resort, Void
from schemas.model import ModelSettings
from workers.monitoring.solves import describe_solve

ladder = Ladder.new("-", ModelSettings())
history = generate(players=200, matches=10_000, days=100, seed=1, end=20_000 * DAY).history


def apply(*events: Event) -> None:
    now = int(datetime.now(UTC).timestamp() * 1000)
    apply_batch(ladder, [Entry(0, now, event, b"") for event in events])


apply(*history.events(ladder.name))
parts = plan_solve(ladder, "1")
describe_solve(ladder, parts, 0)
for part in parts:
    apply(part)
apply(Void(ladder=ladder.name, command_id="1", match_ids=history.match_id[:1]))
apply(Resort(ladder=ladder.name, command_id="2"))

state = ladder.state
predict(state, Entrant(0), Entrant(1), at=state.clock)
recent = from_rows(state.matches.rows, state.appearances.rows, ladder.roster.ids, 0, 0)
if build_policy(ladder.name, recent, ladder.settings).shortfall:
    raise SystemExit("the sample is too small for a policy, so the simulator's kernels are not compiled")
