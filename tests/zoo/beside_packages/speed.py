"""Times opening and encoding on one thread, beside the tokenizers package."""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import SENTENCES, SMOLLM2, Driver, package_tokenizer, published

MODELS = [SMOLLM2, "google-bert/bert-base-uncased", "FacebookAI/xlm-roberta-base"]


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    english = Path("/usr/share/games/fortunes/cookie").read_text(errors="replace")[:200_000]
    workloads = {
        "English, one text": [english],
        "English, by lines": english.splitlines(),
        "many scripts": SENTENCES * 100,
    }
    weft = Driver()
    print("| tokenizer | work | weft, ms | the package, ms | ratio |\n|---|---|--:|--:|--:|")

    def report(
        name: str, work: str, request: dict[str, object], peer: Callable[[], object]
    ) -> None:
        ours = min(weft.reply(**request)["seconds"] for _ in range(3))
        theirs = min(seconds_of(peer) for _ in range(3))
        print(f"| {name} | {work} | {ours * 1e3:.1f} | {theirs * 1e3:.1f} | {theirs / ours:.1f} |")

    for name in sys.argv[1:] or MODELS:
        folder = published(name)
        report(name, "opening", {"open": folder}, partial(package_tokenizer, folder))
        tokenizer = package_tokenizer(folder)
        for work, batch in workloads.items():
            # The package's quickest call, which leaves out the tokens' offsets.
            report(name, work, {"encode": batch}, partial(tokenizer.encode_batch_fast, batch))
    weft.close()


if __name__ == "__main__":
    main()
