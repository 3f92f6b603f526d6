stages += 'drops'
capture_sources += files('drops.c', 'shelf.c')
