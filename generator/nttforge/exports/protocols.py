"""The key exchanges: C from c/schemes/protocols, over kernels that are portable C or generated."""

from collections.abc import Sequence

from nttforge.driver.workers import Workers
from nttforge.exports.bundle import HOST, Bundle, Options, c_sources, merge
from nttforge.exports.hardened import hardened_bundle
from nttforge.exports.protocol_kernels import generated_kernels
from nttforge.exports.schemes import SCHEMES, Scheme
from nttforge.resources import render_template

COMMON = (
    "bytes.c",
    "bytes.h",
    "declassify.c",
    "kernels.h",
    "modq.h",
    "poly.c",
    "poly.h",
    "randombytes.h",
    "sponge.c",
    "sponge.h",
)

PORTABLE = {
    "keccak": ("portable_keccak.c",),
    "chacha": ("portable_noise.c", "portable_noise_add.c"),
    "products": ("portable_products.c",),
    "reconcile": ("portable_reconcile.c",),
}


def bundle(names: Sequence[str], options: Options, workers: Workers) -> Bundle:
    schemes = [SCHEMES[name] for name in names]
    manual = render_template("export/protocols.md.j2", schemes=schemes)
    portable = options.target == HOST
    kernels = (
        _portable_kernels(schemes) if portable else generated_kernels(schemes, options, workers)
    )
    depth = render_template(
        "export/wipe_depth.h.j2",
        portable=portable,
        stacks={symbol: figures["stack_bytes"] for symbol, figures in kernels.kernels.items()},
    )
    shared = [c_sources("protocols", *COMMON), Bundle({"wipe_depth.h": depth}, manual=(manual,))]
    whole = merge([*shared, *map(_own_files, schemes), kernels])
    return hardened_bundle(whole, schemes) if options.harden else whole


def _own_files(scheme: Scheme) -> Bundle:
    templates = {".h": scheme.header_template, ".c": scheme.source_template}
    rendered = {
        scheme.name + suffix: render_template(f"export/{template}", scheme=scheme)
        for suffix, template in templates.items()
        if template
    }
    return merge([c_sources("protocols", *scheme.sources), Bundle(rendered)])


def _portable_kernels(schemes: Sequence[Scheme]) -> Bundle:
    sources = [name for scheme in schemes for group in scheme.groups for name in PORTABLE[group]]
    return c_sources("portable", "portable_transforms.c", *sources)
