"""10,000 calls, of which one may be made slow. Usage: slow_service.py EXTENSION PLANT"""

import ctypes
import gc
import sys
import time

import busytime

kernels = ctypes.CDLL(sys.argv[1])
plant = sys.argv[2]
kernels.spin(1000)
kernels.fill_sms(1000)
kernels.synchronize()

heap: list[list[int]] = []
while plant == "collection":
    heap += ([i] for i in range(200_000))
    began = time.perf_counter()
    gc.collect()
    if time.perf_counter() - began >= 0.05:
        break

for i in range(10_000):
    if plant == "rival" and i == 6000:
        with busytime.scope("rival"):
            kernels.fill_sms(20_000_000)
        time.sleep(0.001)
    with busytime.scope("request"):
        kernels.spin(20_000 + i * 7919 % 40_000)
        if plant == "collection" and i == 6000:
            gc.collect()
        kernels.spin(20_000)
        kernels.synchronize()
print([(row.path, row.latency_per_call) for row in busytime.collect().scopes])
