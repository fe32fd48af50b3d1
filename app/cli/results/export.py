"""Write one map of a result for another program, or as a figure. The file's ending chooses the format:
.tif (OME-TIFF, for Fiji), .gsf (Gwyddion), .x3p (height, for metrology), .npz, .png, .svg or .pdf.
"""

import argparse
from pathlib import Path

from app.cli import arguments
from app.cli.results import studies


def register(commands: "arguments.Commands") -> None:
    parser = commands.add_parser("export", help="write a map or a figure", description=__doc__)
    studies.add_study_arguments(parser)
    add = parser.add_argument
    add(
        "--map",
        type=str.lower,
        metavar="NAME",
        help="thickness (the default), height, uncertainty, phase, intensity or residual",
    )
    add("--to", "--out", type=Path, required=True, metavar="FILE")
    add("--keep-untrusted", action="store_true", help="keep untrusted pixels, which are otherwise NaN")
    add("--spread", action="store_true", help="the map's standard deviation over seeds, where there is one")
    add("--wavelength", type=float, metavar="NM", help="only this plane of the phase or the intensity")
    arguments.add_overwrite(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from recon.files.export.maps import export_map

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
    if untrusted := int((~study.result.trust_of(args.map or "thickness")).sum()):
        fate = "were kept" if args.keep_untrusted else "were left out"
        arguments.tell(f"{untrusted} of {study.result.trusted.size} pixels are untrusted, and {fate}.")
