"""Write one map of a result for another program, or as a figure. The file's ending chooses the format:
.tif (OME-TIFF, for Fiji), .gsf (Gwyddion), .x3p (height, for metrology), .npz, .png, .svg or .pdf.
A time-lapse's folder goes to one .tif with a time axis, or to a movie: .mp4 or .avi.
"""

import argparse
from pathlib import Path

from app.cli import arguments
from app.cli.results import studies
from recon.errors import InputError


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("export", help="write a map or a figure", description=__doc__)
    studies.add_study_arguments(parser, "a capture file, or a time-lapse's folder")
    studies.add_finding_arguments(parser)
    add = parser.add_argument
    add(
        "--map",
        type=str.lower,
        metavar="NAME",
        help="thickness (the default), height, uncertainty, phase, intensity, residual, labels or outlines",
    )
    add("--to", "--out", type=Path, required=True, metavar="FILE")
    add("--keep-untrusted", action="store_true", help="keep untrusted pixels, which are otherwise NaN")
    add("--spread", action="store_true", help="the map's standard deviation over seeds, where there is one")
    add("--wavelength", type=float, metavar="NM", help="only this plane of the phase or the intensity")
    add("--fps", type=float, default=10, metavar="N", help="a movie's frames a second; default: %(default)s")
    studies.add_interval(parser)
    arguments.add_overwrite(parser)
    parser.set_defaults(run=run)


def _export_time_lapse(args: argparse.Namespace) -> None:
    from recon.files.capture_file import first_solved
    from recon.files.export.time_lapse import export_time_lapse
    from recon.files.studies import open_series, open_study, read_history

    if args.spread:
        raise InputError("--spread is for a single result, and not for a time-lapse.")
    plan = studies.plan_from(args, read_history(args.capture).plan)
    first = open_study(first_solved(args.capture), studies.result_index(args), plan)
    count = export_time_lapse(
        open_series(args.capture, first.result.settings, plan, arguments.tell, args.interval),
        args.to,
        args.map,
        frames_per_s=args.fps,
        wavelength_m=args.wavelength and args.wavelength / 1e9,
        keep_untrusted=args.keep_untrusted,
        overwrite=args.overwrite,
    )
    studies.tell_caveats(first, levelled=args.map not in ("phase", "intensity"))
    untimed = first.time is None and args.interval is None
    arguments.tell(f"Frames written: {count}." + " They have no times; give them with --interval." * untimed)


def run(args: argparse.Namespace) -> None:
    from recon.files.export.maps import export_map

    if args.capture.is_dir():
        _export_time_lapse(args)
        return
    study = studies.study_from(args)
    export_map(
        study,
        args.to,
        args.map,
        wavelength_m=args.wavelength and args.wavelength / 1e9,
        spread=args.spread,
        keep_untrusted=args.keep_untrusted,
        overwrite=args.overwrite,
    )
    studies.tell_caveats(study, levelled=args.map not in ("phase", "intensity"))
    if args.map in ("labels", "outlines") and study.census:
        arguments.tell(study.census.sentence)
    elif untrusted := int((~study.result.trust_of(args.map or "thickness")).sum()):
        fate = "were kept" if args.keep_untrusted else "were left out"
        arguments.tell(f"{untrusted} of {study.result.trusted.size} pixels are untrusted, and {fate}.")
