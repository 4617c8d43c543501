"""Figures as text, in the units of the text report."""


def _scaled(value: float, step: float, units: tuple[str, ...]) -> str:
    if value == 0:
        return "0"
    for unit in units:
        if abs(value) < 999.5 or unit == units[-1]:
            break
        value /= step
    decimals = 0 if abs(value) >= 99.95 else 1 if abs(value) >= 9.995 else 2
    if unit == units[0] and value == round(value):
        decimals = 0
    return f"{value:.{decimals}f} {unit}"


def time_text(nanoseconds: float) -> str:
    return _scaled(nanoseconds, 1000, ("ns", "us", "ms", "s"))


def bytes_text(size: float) -> str:
    return _scaled(size, 1024, ("B", "KiB", "MiB", "GiB", "TiB"))


def energy_text(joules: float) -> str:
    return _scaled(joules * 1e6, 1000, ("uJ", "mJ", "J", "kJ", "MJ"))
