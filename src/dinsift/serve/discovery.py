"""Announces the Wyoming service over zeroconf (mDNS), for Home Assistant's discovery."""

import asyncio
import ipaddress
import logging
import socket

import zeroconf
from zeroconf.asyncio import AsyncServiceInfo, AsyncZeroconf

SERVICE_TYPE = "_wyoming._tcp.local."
_MDNS_GROUP = ("224.0.0.251", 5353)

_log = logging.getLogger(__name__)


async def announce_service(address: str, port: int) -> None:
    """Announce until cancelled. A failure is only logged, as the service can be added by its address.

    Home Assistant tries just one announced address, so for a wildcard `address` only the LAN's is announced, and
    never that of a Docker bridge.
    """
    label = f"dinsift-{socket.gethostname().partition('.')[0][:40]}-{port}"
    try:
        if ipaddress.ip_address(address).is_unspecified:
            address = _get_source_address(_MDNS_GROUP)
        service_info = AsyncServiceInfo(
            SERVICE_TYPE,
            f"{label}.{SERVICE_TYPE}",
            port,
            parsed_addresses=[address],
            server=f"{label}.local.",
        )
        async with AsyncZeroconf([address]) as responder:
            await responder.async_register_service(service_info, allow_name_change=True)
            await asyncio.Future()
    except (OSError, RuntimeError, zeroconf.Error) as cause:
        _log.warning(
            "Wyoming cannot be announced (%s); give --wyoming-host this machine's LAN address,"
            " or add the service to Home Assistant by its address",
            cause,
        )


def _get_source_address(destination: tuple[str, int]) -> str:
    """Return the local address that the routing table selects. Connecting a UDP socket sends no packet."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp_socket:
        udp_socket.connect(destination)
        return str(udp_socket.getsockname()[0])
