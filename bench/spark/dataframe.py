#!/usr/bin/env python3
"""Times salary-sort on the test cluster against the same sort as a Spark DataFrame job.

    scripts/cluster.sh run bench/spark/dataframe.py target/release/mr-examples people.txt

"Work" runs from the launch of the first task to the end of the last job, by Spark's event log.
"Whole" is the process from start to exit.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

PARTS = "4"


def build_peer(folder: Path) -> Path:
    source, jar = Path(__file__).with_name("DataFrameSort.java"), folder / "peer.jar"
    jars = os.environ["SPARK_HOME"] + "/jars/*"
    subprocess.run(["javac", "-proc:none", "-cp", jars, "-d", folder, source], check=True)
    subprocess.run(["jar", "cf", jar, "-C", folder, "DataFrameSort.class"], check=True)
    return jar


def logging_to(folder: Path, flag: str) -> list[str]:
    settings = ["enabled=true", "compress=false", "rolling.enabled=false", f"dir={folder}"]
    return [word for setting in settings for word in (flag, f"spark.eventLog.{setting}")]


def measure(command: list[str], events: Path) -> tuple[float, float]:
    """The seconds of work, and of the whole."""
    started = time.monotonic()
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    whole = time.monotonic() - started
    if process.returncode != 0:
        raise SystemExit(process.stderr[-2000:])
    (log,) = events.glob("app-*")
    seen = [json.loads(line) for line in log.read_text().splitlines()]
    log.unlink()
    first = min(event["Task Info"]["Launch Time"] for event in seen if "Task Info" in event)
    last = max(event.get("Completion Time", 0) for event in seen)
    return (last - first) / 1000, whole


def digest(output: Path) -> tuple[int, int]:
    """Equal for outputs with the same lines and the same order of keys."""
    lines = keys = 0
    for part in sorted(output.glob("part-*")):
        with part.open("rb") as file:
            for line in file:
                lines += hash(line)
                keys = hash((keys, line[: line.rindex(b" ")]))
    return lines, keys


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="a release build of mr-examples")
    parser.add_argument("people", help="lines of `name age salary`")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    master, people = os.environ["MR_SPARK_MASTER"], os.path.abspath(arguments.people)
    submit = os.environ["SPARK_HOME"] + "/bin/spark-submit"

    times: dict[str, list[tuple[float, float]]] = {"mr": [], "DataFrame": []}
    for _ in range(arguments.rounds):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            own = [arguments.binary, "salary-sort", people, "-o", f"{folder}/mr"]
            own += ["--partitions", PARTS, "--spark", master, *logging_to(folder, "--spark-conf")]
            peer = [submit, "--master", master, *logging_to(folder, "--conf"), "--class"]
            peer += ["DataFrameSort", str(build_peer(folder)), people, f"{folder}/peer", PARTS]
            times["mr"].append(measure(own, folder))
            times["DataFrame"].append(measure(peer, folder))
            if digest(folder / "mr") != digest(folder / "peer"):
                raise SystemExit("the outputs differ")

    for index, title in enumerate(["work", "whole"]):
        ours, theirs = (statistics.median(run[index] for run in runs) for runs in times.values())
        print(f"{title}: mr {ours:.1f} s, DataFrame {theirs:.1f} s, ratio {theirs / ours:.2f}")


if __name__ == "__main__":
    main()
