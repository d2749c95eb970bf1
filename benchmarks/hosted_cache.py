"""How much of a ratings study's input is read from a vendor's cache, and what that saves."""

import argparse
import tempfile

from benchmarks.local_runs import reference_data
from tests.harness import Doxa
from tests.hosted.formats import PrefixCache
from tests.hosted.server import Server

LATENCY = 0.05
MODEL = """
[models.claude]
api = "anthropic"
model = "m"
base_url = "{url}"
structured = {structured}
price = {{ input = 1, output = 0, cached_input = 0.1 }}
"""


def measure(cells, structured):
    cache = PrefixCache(ready_after=LATENCY / 2, shortest=512)
    with (
        Server(answer=cache, latency=LATENCY) as server,
        tempfile.TemporaryDirectory() as folder,
        Doxa(folder) as doxa,
    ):
        data = reference_data() / "anes/anes_2016_2020_vcf_rebuilt.csv"
        doxa("init", data, "--preset", "anes-thermometers", "--output", "study.toml")
        text = (doxa.folder / "study.toml").read_text()
        text = text.replace("[data]\n", f"[data]\nsample = {cells}\n")
        text = text.replace("[design]\n", "[design]\nbaselines = []\nreask = 0\n")
        doxa("run", doxa.write(text + MODEL.format(url=server.url, structured=structured)), "--yes")
        (sums,) = doxa.sql(
            """select count(*) as requests, sum(cached_tokens) / sum(input_tokens) as read,
                1e6 * sum(cost) / sum(input_tokens) as paid
            from calls"""
        )
    print(
        f"structured = {structured}: {sums['requests']:,} requests, {sums['read']:.0%} of input "
        f"read from the cache, {sums['paid']:.0%} of its full price paid"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=2)
    for structured in ("false", "true"):
        measure(parser.parse_args().cells, structured)


if __name__ == "__main__":
    main()
