"""Real servers on loopback, for the tests and benchmarks of storage. Each is a context manager."""

from .faults import Exchange, Fault, Traffic
from .nginx import Nginx
from .programs import NotInstalledError
from .proxy import Proxy
from .seaweed import Seaweed

__all__ = ["Exchange", "Fault", "Nginx", "NotInstalledError", "Proxy", "Seaweed", "Traffic"]
