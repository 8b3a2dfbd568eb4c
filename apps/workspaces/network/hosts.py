"""Lists of allowed hosts, and the addresses that only the operator may allow."""

import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from apps.errors import Refusal

WEB_PORTS = (80, 443)
_MAX_NAME = 253
_NAME = re.compile(r"(?:\*\.)?(?:[a-z0-9_][a-z0-9_-]{0,62}\.)*[a-z0-9_][a-z0-9_-]{0,62}")
# Resolvers read a name that ends in a number, such as 127.1 or 0x7f000001, as an address.
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*")
_PRIVATE_IPV4 = [
    ip_network(network)
    for network in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
        *("172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3"),
        "168.63.129.16/32",  # Azure's platform services
    )
]
_PUBLIC_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")


class Host(NamedTuple):
    """A name, an address or `*.domain`. With no port, it stands for the WEB_PORTS."""

    name: str
    port: int | None = None

    @classmethod
    def parse(cls, typed: str) -> Self:
        """Read `host`, `host:port` or `*.domain`, or take the host from a URL."""
        text = typed.strip()
        with suppress(ValueError):
            parts = urlsplit(text if "://" in text else f"//{text}")
            name = (parts.hostname or "").removesuffix(".").encode("idna").decode()
            is_name = _NAME.fullmatch(name) and not _NUMBER.fullmatch(name.rpartition(".")[2])
            if parts.port != 0 and len(name) <= _MAX_NAME and "@" not in text:
                return cls(name if is_name else str(ip_address(name)), parts.port)
        shown = text.rpartition("@")[2][:100]
        raise Refusal(f"“{shown}” is not a host. Write it as host, host:port or *.domain.")

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return f"{name}:{self.port}" if self.port else name

    def covers(self, other: "Host") -> bool:
        below = self.name.startswith("*.") and other.name.endswith(self.name[1:])
        on_port = other.port == self.port or (not self.port and other.port in WEB_PORTS)
        return on_port and (below or other.name == self.name)

    def as_entry(self) -> "Host":
        """Return the entry that a person would add to a list in order to allow this."""
        return Host(self.name) if self.port in WEB_PORTS else self

    @property
    def is_plainly_private(self) -> bool:
        """Whether it is private by its name alone. A name with no dot is on the local network."""
        with suppress(ValueError):
            return is_private(self.name)
        return "." not in self.name or self.name.endswith(".localhost")


@dataclass(frozen=True)
class Policy:
    operator_hosts: Sequence[str] = ()
    """These may be at any address."""
    project_hosts: Sequence[str] = ()
    """These must be at public addresses."""

    @property
    def hosts(self) -> list[str]:
        return list(dict.fromkeys([*self.project_hosts, *self.operator_hosts]))

    def operator_allows(self, host: Host) -> bool:
        return any(Host.parse(entry).covers(host) for entry in self.operator_hosts)

    def project_allows(self, host: Host) -> bool:
        return any(Host.parse(entry).covers(host) for entry in self.project_hosts)

    @property
    def loopback_ports(self) -> list[int]:
        """The listed ports of the server's own loopback, which programs reach with no proxy."""
        hosts = map(Host.parse, self.operator_hosts)
        return sorted({h.port for h in hosts if h.port and h.name in ("localhost", "127.0.0.1")})


def is_private(text: str) -> bool:
    """Whether an address is loopback, private or link-local, or is this server's own."""
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_private(str(inner))
        return address not in _PUBLIC_IPV6 or _is_own(socket.AF_INET6, text)
    return any(address in network for network in _PRIVATE_IPV4) or _is_own(socket.AF_INET, text)


def _is_own(family: socket.AddressFamily, address: str) -> bool:
    # Connecting a UDP socket sends nothing. It only picks the address to send from.
    with suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect((address, WEB_PORTS[0]))
        return bool(probe.getsockname()[0] == probe.getpeername()[0])
    return False
