"""What the benchmarks measure of a peer in their own process."""

import json
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median


def median_ms(step: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1e3 * median(times)


def in_turns(name: str, timers: Mapping[str, Callable[[], float]], count: int = 5) -> float:
    """Prints each one's time, and gives the speed-up."""
    rounds: dict[str, list[float]] = {who: [] for who in timers}
    for _ in range(count):
        for who, timer in timers.items():
            time.sleep(0.25)  # For the last one's threads to stop spinning.
            rounds[who].append(timer())
    times = "".join(f"  {who} {median(each):7.4g} ms" for who, each in rounds.items())
    ours, theirs = rounds.pop("weft"), min(rounds.values(), key=median)
    speedup = median(peer / own for peer, own in zip(theirs, ours, strict=True))
    print(f"{name:16}{times}{speedup:7.2f}x", flush=True)
    return speedup


def peak_mib(process: int | str = "self") -> float:
    return int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def report_first_answer(model: Path, feeds: Mapping[str, object]) -> None:
    """Prints for ONNX Runtime what `weft bench --json` does. The memory used so far is left out."""
    before = peak_mib()
    import onnxruntime

    start = time.perf_counter()
    onnxruntime.InferenceSession(model).run(None, feeds)
    first_ms = 1e3 * (time.perf_counter() - start)
    print(json.dumps({"first_ms": first_ms, "peak_rss_mib": peak_mib() - before}))
