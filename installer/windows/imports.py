"""Check that a Windows payload holds every library that its programs import and a bare Windows 10 lacks."""

import re
from pathlib import Path

import pefile

_OF_WINDOWS = """
    aclui activeds advapi32 authz avicap32 bcrypt bcryptprimitives cabinet cfgmgr32 combase comctl32
    comdlg32 credui crypt32 d2d1 d3d9 d3d11 d3d12 d3dcompiler_47 dbghelp dsound dwmapi dwrite dxgi gdi32
    glu32 icuuc imagehlp imm32 iphlpapi kernel32 ktmw32 loadperf lz32 mf mfplat mfreadwrite mpr mscms msi
    msimg32 msvcrt mswsock ncrypt netapi32 ntdll ntdsapi odbc32 ole32 oleacc oleaut32 opengl32 pdh powrprof
    propsys psapi query rasapi32 rpcrt4 secur32 setupapi sfc shell32 shlwapi ucrtbase uiautomationcore
    urlmon user32 userenv uxtheme version winhttp wininet winmm winspool wintrust ws2_32 wsock32 wtsapi32
"""
# Only for what DuoHolo never loads: three optional codecs of imagecodecs, and pywin32's editor.
_NOT_NEEDED = "dpcore heif jetraw jxs mfc140u"
_EXPECTED = {*_OF_WINDOWS.split(), *_NOT_NEEDED.split()}
_CPP_RUNTIME = re.compile(r"(concrt|msvcp|vcomp|vcruntime)140(_\w+)?\.dll")


def imports_of(program: Path) -> set[str]:
    with pefile.PE(program, fast_load=True) as image:
        table = pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]
        image.parse_data_directories([table], import_dllnames_only=True)
        return {entry.dll.decode().lower() for entry in getattr(image, "DIRECTORY_ENTRY_IMPORT", ())}


def missing_imports(runtime: Path) -> dict[str, Path]:
    """Each missing library, with one program that needs it. `runtime` is the folder of python.exe.

    A package finds its own libraries wherever it keeps them, but must not rely on another's C++ runtime.
    """
    programs = [path for path in runtime.rglob("*") if path.suffix.lower() in (".dll", ".pyd", ".exe")]
    folders: dict[str, set[Path]] = {}
    for path in programs:
        folders.setdefault(path.name.lower(), set()).add(path.parent)

    def is_found(name: str, program: Path) -> bool:
        if _CPP_RUNTIME.fullmatch(name):
            return bool(folders.get(name, set()) & {runtime, program.parent})
        return name in folders or name.startswith("api-ms-win-") or Path(name).stem in _EXPECTED

    return {name: path for path in programs for name in imports_of(path) if not is_found(name, path)}
