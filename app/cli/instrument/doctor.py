"""Report versions, the GPU and the device libraries, and test each device of a rig profile.

The stage moves and the lasers are switched only where an option asks for it.
"""

import argparse
import json
from dataclasses import asdict

from app.cli import arguments
from recon.errors import DuoHoloError


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("doctor", help="check the installation and the devices", description=__doc__)
    add = parser.add_argument
    add("--profile", metavar="NAME", help="default: the last one used")
    add("--move", action="store_true", help="also move the stage 0.5 mm and back")
    add("--switch-lasers", action="store_true", help="also check the colours, a laser at a time; all end off")
    add("--gpu", action="store_true", help="also solve a small sample on each GPU, and compare with the CPU")
    add("--json", action="store_true", help="print the findings as JSON")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from app.instrument import Instrument
    from app.instrument.doctor.devices import check_devices
    from app.instrument.doctor.finding import Finding, Verdict
    from app.instrument.doctor.software import check_software

    findings: list[Finding] = []

    def report(finding: Finding) -> None:
        findings.append(finding)
        if not args.json:
            print(f"{finding.verdict:<8}{finding.subject}: {finding.text}", flush=True)

    for finding in check_software():
        report(finding)
    if args.gpu and not any(one.subject == "GPU" and one.verdict is Verdict.FAILED for one in findings):
        from app.instrument.doctor.gpu import check_gpus

        for finding in check_gpus():
            report(finding)
    try:
        profile = arguments.profile_from(args)
    except DuoHoloError as error:
        report(Finding("Profile", Verdict.FAILED, str(error)))
    else:
        report(Finding("Profile", Verdict.OK, profile.name + " (simulated)" * profile.simulated))
        with Instrument(profile.devices, live=False) as instrument:
            pattern = profile.rig.bayer_pattern
            for finding in check_devices(instrument, pattern, move=args.move, switch=args.switch_lasers):
                report(finding)
    if args.json:
        print(json.dumps([asdict(finding) for finding in findings]))
    return int(any(finding.verdict is Verdict.FAILED for finding in findings))
