import subprocess
import sys

# In a process of its own, since threadpoolctl remembers which thread has set a limit.
OVERLAPPING = """
from concurrent.futures import ThreadPoolExecutor
import numpy
from threadpoolctl import threadpool_info, threadpool_limits
from crsom.runtime.threads import serial_blas

def threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

with ThreadPoolExecutor(1) as setter:
    setter.submit(threadpool_limits, 2).result()
with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
    for _ in range(2):
        assert first.submit(serial_blas.__enter__).result() == 2
        assert second.submit(serial_blas.__enter__).result() == 2
        first.submit(serial_blas.__exit__).result()
        assert threads() == {1}
        second.submit(serial_blas.__exit__).result()
        assert threads() == {2}
"""


def test_blas_gets_its_threads_back_when_the_first_caller_in_is_not_the_last_out():
    subprocess.run([sys.executable, "-c", OVERLAPPING], check=True)
