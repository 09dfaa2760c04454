"""`bench`: the kernels' figures, beside those of the C core's transforms from each compiler."""

from dataclasses import dataclass

from nttcheck.cycles import baseline
from nttcheck.cycles.measure import Measurement, measure_kernel
from nttforge.driver.progress import Progress
from nttforge.driver.subject import Subject


@dataclass(frozen=True)
class Benchmark:
    kernels: dict[str, Measurement]
    compilers: list[str]  # those that were tried
    builds: list[baseline.Build]


def benchmark(subject: Subject, with_compilers: bool, progress: Progress) -> Benchmark:
    target, ring, kernels = subject.contract.target, subject.contract.ring, subject.contract.kernels
    compared = {kernel.computes for kernel in kernels.values()} & {"ntt", "invntt"}
    compilers = baseline.compilers(target) if with_compilers and compared else []
    measurements = {}
    builds: list[baseline.Build] = []
    with progress(len(kernels) + len(compilers)) as step:
        for symbol, kernel in kernels.items():
            step(f"measuring {symbol}")
            measurements[symbol] = measure_kernel(subject.image, target, kernel)
        for compiler in compilers:
            assert ring
            step(f"building the C core with {compiler}")
            best = baseline.best_builds(ring, target, compiler)
            builds += [build for build in best if build.computes in compared]
    return Benchmark(measurements, compilers, builds)
