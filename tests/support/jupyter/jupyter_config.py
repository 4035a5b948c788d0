"""Kernels that tests start use socket files: a free TCP port may be taken before they bind it."""

import tempfile
import uuid

c = get_config()  # noqa: F821
c.KernelManager.transport = "ipc"
c.KernelManager.ip = f"{tempfile.gettempdir()}/kernel-{uuid.uuid4().hex[:12]}"
