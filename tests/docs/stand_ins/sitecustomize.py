"""Stand-ins for hosts and the camera. Python imports this at the start of each process of a documented example.

Every host name and every listening address becomes loopback, and each documented port becomes a free one.
"""

import json
import os
import socket
import sys

PORTS = {int(documented): actual for documented, actual in json.loads(os.environ["STAND_IN_PORTS"]).items()}
HOSTS = ("homeassistant.local", "head", "0.0.0.0", "")


def map_host(host):
    return "127.0.0.1" if isinstance(host, str) and host.lower() in HOSTS else host


def map_address(method):
    def call(self, address):
        if self.family == socket.AF_INET:
            address = (map_host(address[0]), PORTS.get(address[1], address[1]))
        elif self.family == socket.AF_INET6 and address[0] == "::":
            address = ("::1", *address[1:])
        return method(self, address)

    return call


get_address_info = socket.getaddrinfo
socket.getaddrinfo = lambda host, *arguments, **options: get_address_info(
    map_host(host), *arguments, **options
)
for name in ("bind", "connect", "connect_ex"):
    setattr(socket.socket, name, map_address(getattr(socket.socket, name)))

if "--camera" in sys.orig_argv:
    import cv2

    open_capture = cv2.VideoCapture
    cv2.VideoCapture = lambda _: open_capture(os.environ["STAND_IN_CAMERA"])

if "fetch" in sys.orig_argv:
    from dinsift.data.downloads.sources import SOURCES

    for name, address in json.loads(os.environ["STAND_IN_MIRRORS"]).items():
        SOURCES[name] = SOURCES[name]._replace(site=address)
