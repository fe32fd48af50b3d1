from tests.qt.fixtures import *  # noqa: F403
