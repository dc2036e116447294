"""Starts RUNTOWER_BIN, and has a person approve each given example's refund on its page. See scripts/test-install."""

import sys
from pathlib import Path

from harness.agent import Agent
from harness.model import Reply, ScriptedModel
from harness.operator import Operator
from harness.server import Server

ORDER = "A-1042"


def script(request: dict) -> Reply:
    last = request["messages"][-1]
    if last["role"] == "user":
        return Reply(calls=[("issue_refund", {"order_id": ORDER, "amount_yen": 4800})])
    return Reply(f"The tool said: {last['content']}")


home = Path.home()
with Server(home / "data", HOME=str(home)) as server, ScriptedModel(script) as model, Operator(home) as operator:
    operator.do("open", server.sign_in_link)
    for example in sys.argv[1:]:
        with Agent(example, HOME=str(home), RUNTOWER_URL=server.url, **model.environment) as agent:
            agent.say(ORDER)
            (approval,) = server.pending(ORDER)
            operator.do("review", ORDER)
            operator.do("approve", ORDER)
            agent.hear(f"Refunded {ORDER}")
            agent.finish()
        operator.do("see", "Completed")
        counts = server.ended(approval["runId"])["run"]["counts"]
        assert (counts["modelCalls"], counts["toolCalls"]) == (2, 1), counts
    operator.finish()
