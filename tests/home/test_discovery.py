import asyncio
import queue

import pytest
from zeroconf import ServiceBrowser, Zeroconf

from dinsift.serve import discovery


@pytest.mark.parametrize("bind_address", ["127.0.0.1", "0.0.0.0"])
def test_only_the_routed_address_is_announced_and_then_withdrawn(bind_address, monkeypatch):
    monkeypatch.setattr(discovery, "_MDNS_GROUP", ("127.0.0.1", 5353))  # its route is through loopback
    changes = queue.Queue()

    async def check_announcement(browser):
        task = asyncio.create_task(discovery.announce_service(bind_address, 10_300))
        name, change = await asyncio.to_thread(changes.get, timeout=20)
        info = await asyncio.to_thread(browser.get_service_info, discovery.SERVICE_TYPE, name)
        assert (change, info.parsed_addresses(), info.port) == ("Added", ["127.0.0.1"], 10_300)
        task.cancel()
        await asyncio.wait([task])

    def record_change(name, state_change, **_):
        changes.put((name, state_change.name))

    with Zeroconf(["127.0.0.1"]) as browser:
        ServiceBrowser(browser, discovery.SERVICE_TYPE, [record_change])
        asyncio.run(check_announcement(browser))
        assert "Removed" in (changes.get(timeout=20)[1] for _ in range(5))
