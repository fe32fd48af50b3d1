; Installs for the current user, so it needs no administrator. installer/build.py defines
; VERSION, PAYLOAD and OUT. Silent use: setup.exe /S [/CUDA | /CPU] [/D=folder]
!if /FileExists "${NSISDIR}\Stubs\zlib-amd64-unicode"
    Target amd64-unicode
!else
    Target x86-unicode ; the only kind that NSIS for Windows comes with
!endif
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor zlib

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include Sections.nsh
!include x64.nsh

!define KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\DuoHolo"
!define PYTHON '"$INSTDIR\runtime\python.exe" -I'
!define MUI_ICON "${PAYLOAD}\duoholo.ico"
!define MUI_UNICON "${PAYLOAD}\duoholo.ico"

Name "DuoHolo ${VERSION}"
OutFile "${OUT}"
InstallDir "$LOCALAPPDATA\Programs\DuoHolo"
InstallDirRegKey HKCU "${KEY}" InstallLocation

!insertmacro MUI_PAGE_LICENSE "${PAYLOAD}\LICENSE"
!insertmacro MUI_PAGE_COMPONENTS
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; A running program cannot be opened for writing.
!macro RefuseWhileRunning PROGRAM
    ${If} ${FileExists} "$INSTDIR\runtime\${PROGRAM}"
        ClearErrors
        FileOpen $0 "$INSTDIR\runtime\${PROGRAM}" a
        ${If} ${Errors}
            MessageBox MB_ICONSTOP "DuoHolo is running. Close it, and try again." /SD IDOK
            Abort
        ${EndIf}
        FileClose $0
    ${EndIf}
!macroend

!macro RemoveRuntime
    !insertmacro RefuseWhileRunning python.exe
    !insertmacro RefuseWhileRunning pythonw.exe
    RMDir /r "$INSTDIR\duoholo-tools"
    RMDir /r "$INSTDIR\runtime"
!macroend

Section "DuoHolo, computing on the CPU" App
    SectionIn RO
    ${If} ${FileExists} "$INSTDIR\duoholo.ico"
        !insertmacro RemoveRuntime
    ${ElseIf} ${FileExists} "$INSTDIR\runtime\*"
        MessageBox MB_ICONSTOP "$INSTDIR holds another program. Choose an empty folder." /SD IDOK
        Abort
    ${EndIf}
    SetOutPath "$INSTDIR"
    File "${PAYLOAD}\duoholo.ico"
    WriteUninstaller "$INSTDIR\Uninstall DuoHolo.exe"
    File /r "${PAYLOAD}\runtime"
    SetOutPath "$INSTDIR\duoholo-tools"
    File "${PAYLOAD}\start.py" "${PAYLOAD}\run.py" "${PAYLOAD}\make_command.py"
    File "${PAYLOAD}\LICENSE" "${PAYLOAD}\THIRD-PARTY-NOTICES.txt"

    ; duoholo.exe holds this folder's path.
    nsExec::ExecToLog '${PYTHON} "$INSTDIR\duoholo-tools\make_command.py" "$INSTDIR"'
    Pop $0
    ${If} $0 != 0
        MessageBox MB_ICONSTOP "DuoHolo's Python did not start; the details say why." /SD IDOK
        Abort
    ${EndIf}

    SetOutPath "$DOCUMENTS"
    CreateShortcut "$SMPROGRAMS\DuoHolo.lnk" "$INSTDIR\runtime\pythonw.exe" \
        '-I "$INSTDIR\duoholo-tools\start.py"' "$INSTDIR\duoholo.ico"
    WriteRegStr HKCU "${KEY}" DisplayName DuoHolo
    WriteRegStr HKCU "${KEY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${KEY}" DisplayIcon "$INSTDIR\duoholo.ico"
    WriteRegStr HKCU "${KEY}" InstallLocation "$INSTDIR"
    WriteRegStr HKCU "${KEY}" UninstallString '"$INSTDIR\Uninstall DuoHolo.exe"'
    WriteRegDWORD HKCU "${KEY}" NoModify 1
    WriteRegDWORD HKCU "${KEY}" NoRepair 1
SectionEnd

Section /o "PyTorch for NVIDIA graphics cards (CUDA)" Cuda
    AddSize 4000000
    SetOutPath "$INSTDIR\duoholo-tools"
    DetailPrint "Downloading PyTorch for the graphics card. This takes several minutes."
    nsExec::ExecToLog '"$INSTDIR\runtime\python.exe" -E -s -B -c "import run; run.switch_to_gpu()"'
    Pop $0
    ${If} $0 != 0
        SetErrorLevel 3
        MessageBox MB_ICONEXCLAMATION "CUDA was not installed; the details say why. \
            DuoHolo computes on the CPU until this setup is run again." /SD IDOK
    ${EndIf}
SectionEnd

!insertmacro MUI_FUNCTION_DESCRIPTION_BEGIN
!insertmacro MUI_DESCRIPTION_TEXT ${App} "The app with its own Python. It needs no network."
!insertmacro MUI_DESCRIPTION_TEXT ${Cuda} "Downloads the build that suits the card and its driver, 2 to 3 GB."
!insertmacro MUI_FUNCTION_DESCRIPTION_END

Function .onInit
    ${GetParameters} $0
    ${DisableX64FSRedirection}
    ${If} ${FileExists} "$SYSDIR\nvidia-smi.exe"
        !insertmacro SelectSection ${Cuda}
    ${EndIf}
    ${EnableX64FSRedirection}
    ClearErrors
    ${GetOptions} $0 /CUDA $1
    ${IfNot} ${Errors}
        !insertmacro SelectSection ${Cuda}
    ${EndIf}
    ClearErrors
    ${GetOptions} $0 /CPU $1
    ${IfNot} ${Errors}
        !insertmacro UnselectSection ${Cuda}
    ${EndIf}
FunctionEnd

; Profiles and captures stay, as does anything else that was put into the folder.
Section Uninstall
    !insertmacro RemoveRuntime
    Delete "$INSTDIR\duoholo.exe"
    Delete "$INSTDIR\duoholo.ico"
    Delete "$INSTDIR\Uninstall DuoHolo.exe"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\DuoHolo.lnk"
    DeleteRegKey HKCU "${KEY}"
SectionEnd
