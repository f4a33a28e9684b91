"""Compiles the per-row loops. Without a C compiler the same source is installed as Python."""

import sys

from Cython.Build import cythonize
from setuptools import Extension, setup

kernels = Extension(
    "logreg_cli.solvers.kernels",
    ["logreg_cli/solvers/kernels.py"],
    # Fused multiply-adds would round differently from the uncompiled loops.
    extra_compile_args=[] if sys.platform == "win32" else ["-O3", "-ffp-contract=off"],
)
(compiled,) = cythonize([kernels], build_dir="build")
compiled.optional = True
setup(ext_modules=[compiled])
