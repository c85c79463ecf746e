"""What a host name or an address says about where a machine is."""

import ipaddress


def ip_address_in(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """Return the address that `host` spells, or None if it is a name."""
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    address = ip_address_in(host)
    return host.lower() == "localhost" or bool(address and address.is_loopback)
