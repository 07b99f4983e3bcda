"""Routes tickets with `decide` as a LangChain runnable. Usage: python langchain_router.py [URL]"""

import sys
from typing import Literal

from deg.client import Deg
from langchain_core.runnables import RunnableBranch, RunnableLambda
from pydantic import BaseModel, Field


class Triage(BaseModel):
    desk: Literal["billing", "technical", "sales"] | None = Field(description="Which desk should take the ticket?")


client = Deg(*sys.argv[1:2])
triage = RunnableLambda(lambda ticket: client.decide(ticket, schema=Triage, min_confidence=0.6), name="triage")
chain = triage | RunnableBranch(
    (lambda decided: decided.desk is None, lambda _: "ask a person"),
    lambda decided: f"send to {decided.desk}",
)

for route in chain.batch(["I was charged twice.", "The app crashes when it starts."]):
    print(route)
