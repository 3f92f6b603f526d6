"""`auditwheel repair`, which here also packs what manylinux expects of every system.

Slim containers lack GLib, Expat and X11. auditwheel has no option for this, so it gets a policy
that expects only the C and C++ runtimes, and zlib, which Python itself needs.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from auditwheel import main, policy
from auditwheel.libc import Libc

EXPECTED = r"lib(c|m|mvec|dl|rt|pthread|resolv|util|stdc\+\+|gcc_s|z)\.so"

policies = json.loads(policy._POLICY_JSON_MAP[Libc.GLIBC].read_text())
for each in policies:
    each["lib_whitelist"] = [name for name in each["lib_whitelist"] if re.match(EXPECTED, name)]
with tempfile.NamedTemporaryFile("w") as file:
    print(json.dumps(policies), file=file, flush=True)
    policy._POLICY_JSON_MAP[Libc.GLIBC] = Path(file.name)
    sys.argv.insert(1, "repair")
    sys.exit(main.main())
