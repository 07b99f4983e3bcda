#!/usr/bin/env python3
"""Replays recorded Decisions and SystemOne requests against a deg server, and compares the answers.

Each line of the file is {"request": BODY, "response": BODY}. The server's key, if any, is read from DEG_API_KEY.
"""

import argparse
import json
import os
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.request import Request, urlopen

FLOORS = (0, 0.6, 0.7, 0.8, 0.9, 0.95)
REFUSALS = (400, 404, 413, 422)
TIMEOUT_SECONDS = 600

Json = dict[str, Any]


class Comparison(NamedTuple):
    question: str
    recorded: str
    deg: str
    probability: float
    """That of deg's answer, which is what min_confidence tests."""


def ask(root: str, body: Json) -> Json:
    route = "decisions" if "input" in body else "systemone"
    url = f"{root.rstrip('/').removesuffix('/v1')}/v1/{route}"
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    if key := os.environ.get("DEG_API_KEY"):
        request.add_unredirected_header("Authorization", f"Bearer {key}")
    with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        reply: Json = json.load(response)
        return reply


def distribution(answer: Json) -> dict[str, float]:
    """Is empty for a refusal, and for extracted or generated text."""
    if (yes := answer.get("noul", answer.get("probability"))) is not None:
        return {"false": 1 - yes, "true": yes}
    given = answer.get("probabilities") or {}
    return given if isinstance(given, dict) else {str(option["value"]): option["probability"] for option in given}


def distributions(reply: Json) -> dict[str, dict[str, float]]:
    answers = reply.get("result", reply)["answers"]  # hosted Clef wraps its reply
    if isinstance(answers, list):
        answers = {answer.get("name") or f"#{index}": answer for index, answer in enumerate(answers)}
    return {name: distribution(answer) for name, answer in answers.items()}


def compare(recorded: Json, replayed: Json) -> Iterator[Comparison]:
    ours = distributions(replayed)
    for name, theirs in distributions(recorded).items():
        if theirs:
            pick, probability = max(ours[name].items(), key=lambda option: option[1], default=("(abstained)", 0))
            yield Comparison(name, max(theirs, key=theirs.__getitem__), pick, probability)


def print_agreement(comparisons: list[Comparison]) -> None:
    by_question = defaultdict(list)
    for comparison in comparisons:
        by_question[json.dumps(comparison.question)].append(comparison)
    rows = [["agreeing/standing at", *map(str, FLOORS)]]
    for name, group in {**by_question, "all": comparisons}.items():
        standing = ([c.deg == c.recorded for c in group if c.probability >= floor] for floor in FLOORS)
        rows.append([name, *(f"{sum(agrees)}/{len(agrees)}" for agrees in standing)])
    width = max(len(row[0]) for row in rows)
    for name, *cells in rows:
        print(name.ljust(width), *(cell.rjust(11) for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="the server, such as http://127.0.0.1:8790")
    parser.add_argument("traffic", help="a JSON Lines file in UTF-8")
    parser.add_argument("--differences", action="store_true", help="print the answers that differ, in place of a table")
    arguments = parser.parse_args()

    comparisons: list[Comparison] = []
    tokens, seconds, refused = [], [], 0
    with open(arguments.traffic, "rb") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            place = f"{arguments.traffic}:{number}"
            try:
                recorded = json.loads(line.decode("utf-8-sig"))
                start = time.perf_counter()
                reply = ask(arguments.url, recorded["request"])
                seconds.append(time.perf_counter() - start)
                tokens.append(reply["usage"]["input_tokens"])
                compared = list(compare(recorded["response"], reply))
            except HTTPError as error:
                print(f"{place}: the server answered {error.code} {error.read().decode()!r:.300}", file=sys.stderr)
                if error.code not in REFUSALS:
                    sys.exit(1)
                refused += 1
                continue
            except OSError as error:
                sys.exit(f"{place}: no reply from the server: {error}")
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                sys.exit(f'{place}: expected {{"request": BODY, "response": BODY}} in UTF-8: {error!r:.200}')
            comparisons += compared
            for c in compared:
                if arguments.differences and c.deg != c.recorded:
                    print(json.dumps({"line": number, **c._asdict(), "request": recorded["request"]}))
    if not seconds:
        sys.exit("no request was answered")
    if not arguments.differences:
        print_agreement(comparisons)
        print(f"\n{len(seconds)} requests answered and {refused} refused.")
        print(f"Mean input tokens: {statistics.mean(tokens):.0f}. Median time: {statistics.median(seconds):.3f} s.")


if __name__ == "__main__":
    main()
