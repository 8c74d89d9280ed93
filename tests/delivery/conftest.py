from tests.support.reporting import mail, receiver

__all__ = ["mail", "receiver"]
