# Leaves three streams, each in a folder with the metadata:
#   uart    what the UART has sent by the first fault
#   fault   the ring at that fault, before its handler has run
#   reboot  the ring 5 ms after the reset that follows
shell for trace in uart fault reboot; do mkdir -p $trace && cp tracer-generated/metadata $trace; done

tbreak *on_fault
continue
shell cp serial.bin uart/stream
dump binary value fault/ring tracer_ring

tbreak sense if tick == 5
continue
dump binary value reboot/ring tracer_ring
