from tests.drivers.rigs.fixtures import *  # noqa: F403
