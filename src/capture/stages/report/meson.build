stages += 'report'
capture_sources += files('cards.c', 'map.c', 'report.c', 'thumbnails.c')
