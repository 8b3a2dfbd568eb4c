"""The proxy that this machine is behind, if any."""

import urllib.request
from contextlib import suppress
from ipaddress import ip_address, ip_network


def proxy_url(scheme: str, host: str, port: int | None) -> str | None:
    """Return the proxy that HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY choose for a host."""
    proxies = urllib.request.getproxies()
    if not (url := proxies.get(scheme) or proxies.get("all")):
        return None
    name = f"[{host}]" if ":" in host else host
    address = f"{name}:{port}" if port else name
    exceptions = [entry.strip().lower() for entry in proxies.get("no", "").split(",")]
    if urllib.request.proxy_bypass(address) or any(
        entry in ("*", f"{scheme}://{name}", f"{scheme}://{address}") or _covers(entry, host)
        for entry in exceptions
    ):
        return None
    return url if "://" in url else f"http://{url}"


def _covers(entry: str, host: str) -> bool:
    """Other programs take *.example.com and 10.0.0.0/8 in NO_PROXY, which urllib doesn't."""
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    return entry.startswith("*.") and host.endswith(entry[1:])
