"""Runs shell scripts in QEMU, on the kernel that build-kernel makes."""

import base64
import io
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

TIMEOUT = 600  # only so that a hang leaves no process behind

# Each script runs in a folder of its own, which then comes back through the second serial port.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/programs:/bin HOME=/tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tracefs tracefs /sys/kernel/tracing
for script in /scripts/*; do
    folder=/results/${script##*/}
    mkdir -m 777 "$folder"
    cd "$folder"
    sh -e "$script" >stdout 2>stderr </dev/null
    echo $? >status
done
tar -cz -C /results . | base64 >/dev/ttyS1
reboot -f
"""


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout


def add_file(root, path, source):
    target = root / path.lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


def add_program(root, name, source):
    add_file(root, f"/programs/{name}", source)
    for library in re.findall(r"(/\S+) \(0x", output_of("ldd", source, text=True)):
        add_file(root, library, library)


def make_initrd(root, busybox, programs, scripts):
    for folder in ("dev", "etc", "proc", "results", "scripts", "sys", "tmp"):
        (root / folder).mkdir(parents=True)
    add_file(root, "/bin/busybox", busybox)
    for name, source in programs.items():
        add_program(root, name, source)
    for name, script in scripts.items():
        (root / "scripts" / name).write_text(script)
    (root / "etc/passwd").write_text("root::0:0::/tmp:/bin/sh\nuser::1000:1000::/tmp:/bin/sh\n")
    (root / "etc/group").write_text("root::0:\nuser::1000:\n")
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    return output_of("cpio", "--create", "--quiet", "--format=newc", "--owner=0:0", cwd=root,
                     input=names.encode())


def clock_options():
    """Without these, the guest's time may move in steps of 4 ms."""
    megahertz = re.search(r"cpu MHz\s*: (\d+)", Path("/proc/cpuinfo").read_text())
    return f"tsc=reliable tsc_early_khz={megahertz[1]}000" if megahertz else ""


def run_scripts(programs, scripts, results):
    """Leaves in `results` a folder for each script, with its files, stdout, stderr and status."""
    kernel = Path(output_of(Path(__file__).with_name("build-kernel"), text=True).strip())
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        initrd = make_initrd(work / "root", kernel / "busybox", programs, scripts)
        (work / "initrd").write_bytes(initrd)
        # Without sockets=2, the guest sees one CPU.
        output_of("qemu-system-x86_64", "-accel", "tcg", "-smp", "2,sockets=2", "-m", "512",
                  "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot",
                  "-serial", "file:console", "-serial", "file:results",
                  "-kernel", kernel / "bzImage", "-initrd", "initrd",
                  "-append", f"console=ttyS0 quiet panic=-1 reboot=t {clock_options()}",
                  cwd=work, timeout=TIMEOUT)
        archive = base64.b64decode((work / "results").read_bytes())
        if not archive:
            raise RuntimeError("the guest gave no results:\n" + (work / "console").read_text())
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(results, [member for member in files if member.isfile()])
