"""What one call costs, and what an idle keeper weighs."""

import psutil

import cloakctl
from benchmarks.harness import medians_ms, report, workplace

with workplace() as site:
    profile = cloakctl.open("bench", create=True, allow_localhost=True, url=f"{site.origin}/login")
    report("SDK round trip", medians_ms(1000, lambda: profile.exec("1"))[0], 3, " ms")
    profile.exec("for (let n = 0; n < 150; n++) document.cookie = `c${n}=${n}; path=/elsewhere`")
    report("SDK round trip, 150 cookies in the jar", medians_ms(1000, lambda: profile.exec("1"))[0], 3, " ms")
    keeper = psutil.Process(profile.status()["pid"])
    report("Idle keeper, PSS", keeper.memory_full_info().pss / 2**20, 35, " MB")
