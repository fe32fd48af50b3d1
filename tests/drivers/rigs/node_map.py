"""A GenICam node map for the test camera: standard features on 8-byte registers."""

from dataclasses import dataclass, field

from harvesters.util.pfnc import dict_by_names

BASE = 0x70000000
VENDOR_FORMAT = 0x81100001
VIKY_START, VIKY_STOP = 0x50000010, 0x50000014
VIKY_PAYLOAD_BYTES = 10_240_080  # it takes no smaller buffer; this holds 2048 × 2048 at 16 bits
IDS_CODES = {
    f"{kind}{encoding}": 0x40000000 + base + code
    for encoding, base in (("10g40IDS", 0), ("12g24IDS", 0x10))
    for kind, code in {"BayerRG": 1, "BayerGB": 2, "BayerGR": 3, "BayerBG": 4, "Mono": 0xF}.items()
}
FORMAT_CODES = {**dict_by_names, **IDS_CODES, "Secret12": VENDOR_FORMAT, "BayerRG12Secret": VENDOR_FORMAT + 1}


@dataclass
class Feature:
    value: object
    """The type makes it a Boolean, Integer, Float or, with `choices`, an Enumeration; None is a Command."""
    limits: str = ""
    choices: dict = field(default_factory=dict)
    writable: bool = True
    locked_while_streaming: bool = False
    selected_by: str = ""


def choice(value, *others, **options):
    return Feature(value, choices={name: code for code, name in enumerate((value, *others))}, **options)


def between(low, high, more=""):
    return f"<Min>{low}</Min><Max>{high}</Max>{more}"


def features_of(shape, formats):
    """Return a colour camera's features, as a viewer with everything automatic would leave them."""
    features = {
        "PixelFormat": Feature(formats[0], choices={name: FORMAT_CODES[name] for name in formats}),
        "AcquisitionMode": choice("SingleFrame", "Continuous"),
        "ExposureTime": Feature(5000.0, between(20, 2e6, "<Inc>10</Inc><Unit>us</Unit>")),
        "Gain": Feature(3.0, between(0, 24, "<Unit>dB</Unit>")),
        "ExposureAuto": choice("Continuous", "Off"),
        "GainAuto": choice("Continuous", "Off"),
        "BalanceWhiteAuto": choice("Continuous", "Off"),
        "BalanceRatioSelector": choice("Red", "Blue"),
        "BalanceRatio": Feature(1.5, between(0.25, 8), selected_by="BalanceRatioSelector"),
        "Gamma": Feature(0.8, between(0.25, 4)),
        "ReverseX": Feature(True),
        "TriggerSelector": choice("AcquisitionStart", "FrameStart"),
        "TriggerMode": choice("On", "Off", selected_by="TriggerSelector"),
        "TriggerSource": choice("Line0", "Software", selected_by="TriggerSelector"),
        "TriggerSoftware": Feature(None),
    }
    for size, offset, whole in (("Height", "OffsetY", shape[0]), ("Width", "OffsetX", shape[1])):
        step = 4 if whole % 4 == 0 else 1
        features[size] = Feature(whole, f"<Min>16</Min><pMax>{size}Room</pMax><Inc>{step}</Inc>")
        features[offset] = Feature(0, f"<Min>0</Min><pMax>{offset}Room</pMax><Inc>1</Inc>")
    for name in ("PixelFormat", "Width", "Height"):
        features[name].locked_while_streaming = True
    return features


def _register(name, address, length=8, kind="IntReg", access="RW"):
    return (
        f'<{kind} Name="{name}Reg"><Address>{address:#x}</Address><Length>{length}</Length>'
        f"<AccessMode>{access}</AccessMode><pPort>Device</pPort><Cachable>NoCache</Cachable>"
        f"<Endianess>LittleEndian</Endianess></{kind}>"
    )


def _command(name, address, length):
    command = f'<Command Name="{name}"><pValue>{name}Reg</pValue><CommandValue>1</CommandValue></Command>'
    return command + _register(name, address, length, access="WO")


def _node(name, feature, address):
    if feature.value is None:
        return _command(name, address, 8)
    kind = {str: "Enumeration", bool: "Boolean", int: "Integer", float: "Float"}[type(feature.value)]
    lock = "<pIsLocked>TLParamsLocked</pIsLocked>" if feature.locked_while_streaming else ""
    entries = "".join(
        f'<EnumEntry Name="{entry}"><Value>{code}</Value></EnumEntry>'
        for entry, code in feature.choices.items()
    )
    register = _register(
        name, address, 8, "FloatReg" if kind == "Float" else "IntReg", "RW" if feature.writable else "RO"
    )
    return (
        f'<{kind} Name="{name}">{lock}{entries}<pValue>{name}Reg</pValue>{feature.limits}</{kind}>{register}'
    )


def node_map_xml(features, shape):
    nodes = [_node(name, feature, BASE + 8 * index) for index, (name, feature) in enumerate(features.items())]
    for pair, whole in ((("Height", "OffsetY"), shape[0]), (("Width", "OffsetX"), shape[1])):
        nodes += [
            f'<IntSwissKnife Name="{name}Room"><pVariable Name="OTHER">{other}Reg</pVariable>'
            f"<Formula>{whole}-OTHER</Formula></IntSwissKnife>"
            for name, other in (pair, pair[::-1])
        ]
    return (
        '<RegisterDescription xmlns="http://www.genicam.org/GenApi/Version_1_1" ModelName="Rig" '
        'VendorName="DuoHolo" StandardNameSpace="None" SchemaMajorVersion="1" SchemaMinorVersion="1" '
        'SchemaSubMinorVersion="0" MajorVersion="1" MinorVersion="0" SubMinorVersion="0" '
        'ProductGuid="00000000-0000-0000-0000-000000000001" '
        'VersionGuid="00000000-0000-0000-0000-000000000002">'
        '<Category Name="Root"><pFeature>Width</pFeature></Category><Port Name="Device"/>'
        '<Integer Name="TLParamsLocked"><Value>0</Value></Integer>'
        f'<Integer Name="PayloadSize"><Value>{VIKY_PAYLOAD_BYTES}</Value></Integer>'
        f"{_command('AcquisitionStart', VIKY_START, 4)}{_command('AcquisitionStop', VIKY_STOP, 4)}"
        f"{''.join(nodes)}</RegisterDescription>"
    )
