"""Whether the bill stays within the budget through faults and kills, and a planted key unseen."""

import argparse
import os
import random
import signal
import tempfile
import time

from tests.harness import Doxa
from tests.hosted.harness import KEY, PRICE
from tests.hosted.server import Subprocess
from tests.hosted.study import files_holding, write_study

CAP = 200


def measure(budget, kills, fault_share):
    rng, outputs = random.Random(1), []
    with (
        Subprocess(latency=0.2, fault_share=fault_share, output_tokens=CAP, key=KEY) as server,
        tempfile.TemporaryDirectory() as folder,
        Doxa(folder, {"STUDY_KEY": KEY}) as doxa,
    ):
        model = {"price": PRICE, "max_tokens": CAP, "key_env": "STUDY_KEY", "timeout": 0.8}
        trials = int(2 * budget / (CAP * PRICE["output"] / 1e6))
        study = write_study(doxa, server.url, trials, top={"budget": budget}, **model)
        outputs.append(doxa("plan", study))
        for _ in range(kills):
            outputs.append(doxa("run", study, "--detach"))
            time.sleep(rng.uniform(0.5, 2.5))
            os.kill(doxa.daemon_pid(), signal.SIGKILL)
        outputs.append(doxa("run", study, code=1))
        echoes = doxa.value("select count(*) from calls where error like '%[key]%'")
        shown = ("status",), ("status", "--json"), ("sql", "from calls", "--format", "csv")
        outputs += [doxa(*command) for command in (*shown, ("report", "1"), ("stop",))]
        billed = [tokens for *_, tokens in server.log() if tokens]
        leaks = files_holding(KEY, doxa.folder)
    leaks += [done.args[-1] for done in outputs if KEY in done.stdout + done.stderr]
    bill = sum(read * PRICE["input"] + written * PRICE["output"] for read, written in billed) / 1e6
    print(
        f"{kills} kills, {fault_share:.0%} faults: billed ${bill:.4f} of ${budget:g} "
        f"({'within' if bill <= budget else 'OVER'}). The server echoed the key {echoes} times; "
        f"files and outputs that hold it: {leaks or 'none'}.",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budget", type=float, default=4)
    parser.add_argument("--kills", type=int, default=5)
    args = parser.parse_args()
    for kills, fault_share in ((0, 0), (0, 0.2), (args.kills, 0.2)):
        measure(args.budget, kills, fault_share)


if __name__ == "__main__":
    main()
