#!/usr/bin/env python3
"""Times a language model in weft beside llama.cpp, in turns, and compares what rounding costs.

llama-cpp-python must be built from source, so that it uses this processor's instructions.
"""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from llama_peer import FORMATS, Peer
from tokenizers import Tokenizer

ROUNDS, CONTEXT, CHUNKS, BATCH = 5, 256, 8, 8
FILES = "config.json generation_config.json tokenizer.json tokenizer_config.json model.safetensors"


class Weft:
    def __init__(self, folder: Path, weights: str, options: argparse.Namespace) -> None:
        self.options, self.folder, self.weights = options, folder, weights
        self.converted = Path(f"{folder}-{weights}-weft")
        convert = [options.weft, "convert", folder, "--weights", weights, "--out", self.converted]
        subprocess.run(convert, check=True, stdout=subprocess.DEVNULL)

    def command(self, name: str, folder: Path, *flags: object) -> list[str]:
        common = ["--weights", self.weights, "--threads", self.options.threads, "--json"]
        return [str(word) for word in (self.options.weft, name, folder, *common, *flags)]

    def generating(self, folder: Path, tokens: int, *prompts: object) -> list[str]:
        greedy = ["--raw", "--temperature", 0, "--ignore-end"]
        return self.command("generate", folder, "--tokens", tokens, *greedy, *prompts)

    def speeds(self, prompt: Path, batch: int = 1) -> list[float]:
        flags = ["--prompt-file", prompt] * batch
        said = report_of(self.generating(self.folder, self.options.tokens, *flags))
        return [
            1e3 * batch * said["prompt_tokens"] / said["prefill_ms"],
            1e3 * batch * (len(said["tokens"]) - 1) / said["decode_ms"],
        ]

    def perplexity(self) -> float:
        flags = ["--text", self.options.text, "--context", CONTEXT, "--chunks", CHUNKS]
        return report_of(self.command("perplexity", self.folder, *flags))["perplexity"]

    def weight_bytes(self) -> int:
        (path,) = self.converted.glob("*.safetensors")
        with path.open("rb") as file:
            return path.stat().st_size - 8 - int.from_bytes(file.read(8), "little")

    def peak_mib(self, prompt: Path) -> float:
        # A child of this process would count the peer's memory as its own.
        command = self.generating(self.folder, self.options.tokens, "--prompt-file", prompt)
        done = subprocess.run(["time", "-f", "%M", *command], check=True, capture_output=True)
        return int(done.stderr) / 1024

    def first_token_seconds(self) -> float:
        start = time.perf_counter()
        report_of(self.generating(self.converted, 1, "--prompt", "The weft of a cloth is"))
        return time.perf_counter() - start


def report_of(command: list[str]) -> dict[str, Any]:
    return json.loads(subprocess.check_output(command).splitlines()[0])


def compare(folder: Path, weights: str, options: argparse.Namespace) -> None:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    ids = tokenizer.encode(options.text.read_text()).ids
    prompt = options.cache / "prompt.txt"
    prompt.write_text(tokenizer.decode(ids[: options.prompt]))
    length = options.prompt + options.tokens
    peer, weft = Peer(folder, weights, options.threads, length), Weft(folder, weights, options)
    theirs, ours, batched = [], [], []
    for _ in range(ROUNDS):
        theirs.append(peer.speeds(ids[: options.prompt], ids[options.prompt : length]))
        time.sleep(0.25)  # For its threads to stop spinning.
        ours.append(weft.speeds(prompt))
        batched.append(weft.speeds(prompt, BATCH)[1] / ours[-1][1])
    rows = zip(*(np.median(x, 0) for x in (theirs, ours, np.divide(ours, theirs))), strict=True)
    print(f"{weights:28}llama.cpp      weft")
    for phase, (other, own, ratio) in zip(("prefill", "decode"), rows, strict=True):
        print(f"  {phase + ', tokens a second':26}{other:9.0f}{own:10.0f}{ratio:8.2f}x")
    other = peer.perplexity(np.reshape(ids[: CONTEXT * CHUNKS], (CHUNKS, CONTEXT)))
    own = weft.perplexity()
    print(f"  {'perplexity':26}{other:9.2f}{own:10.2f}{own / other:9.3f}")
    print(
        f"  {'MB of weights':26}{peer.weight_bytes() / 1e6:9.2f}{weft.weight_bytes() / 1e6:10.2f}"
    )
    first = median(weft.first_token_seconds() for _ in range(ROUNDS))
    print(
        f"  weft decodes {np.median(ours, 0)[1] * weft.weight_bytes() / 1e9:.0f} GB/s of weights, "
        f"and {BATCH} sequences at {median(batched):.1f}x the rate of one; peaks at "
        f"{weft.peak_mib(prompt):.0f} MiB; and, converted, gives a token in {first:.2f} s",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", required=True, help="the weft program")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--weights", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--text", type=Path, default=Path("/usr/share/common-licenses/GPL-3"))
    parser.add_argument("--prompt", type=int, default=256, help="its tokens")
    parser.add_argument("--tokens", type=int, default=128, help="how many follow it")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/weft-peers/language")
    options = parser.parse_args()
    folder = options.cache / Path(options.model).name
    for name in FILES.split():
        hf_hub_download(options.model, name, local_dir=folder)
    for weights in options.weights:
        compare(folder, weights, options)


if __name__ == "__main__":
    main()
