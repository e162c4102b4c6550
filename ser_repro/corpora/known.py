"""The published corpora that the package knows. A new reader is one module and one name here."""

from ser_repro.corpora import casia, chse_db, crema_d, demo, emodb, iemocap, ravdess, savee, tess

LAYOUTS = {module.LAYOUT.name: module.LAYOUT for module in (emodb, ravdess, iemocap, savee, casia, crema_d, tess)}
KNOWN_CORPORA = {name: layout.description for name, layout in LAYOUTS.items()} | {
    chse_db.NAME: chse_db.DESCRIPTION,
    demo.NAME: demo.DESCRIPTION,
}
WHERE_TO_OBTAIN = {name: layout.obtain for name, layout in LAYOUTS.items()} | {chse_db.NAME: chse_db.OBTAIN}
