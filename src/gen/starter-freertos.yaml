# A tracer for FreeRTOS. Make its C code, the kernel's hooks and its metadata with
#
#     weft gen --platform freertos --platform ring THIS_FILE
#
# The language is barectf's. weft knows the names of the events, so it needs no rules.
--- !<tag:barectf.org,2020/3/config>
options:
  code-generation:
    prefix: tracer                # tracer.c, tracer.h and tracer_freertos_start()
trace:
  type:
    $include: [stdint.yaml, stdreal.yaml, stdmisc.yaml]
    native-byte-order: little-endian

    clock-types:
      cpu:                        # a platform reads it with your tracer_cpu_clock()
        frequency: 1000000        # ticks in a second
        origin-is-unix-epoch: false
        $c-type: uint64_t         # or uint32_t: the tracer then counts the clock's wraps

    # Each of the features below would otherwise take 64 bits.
    $features:
      data-stream-type-id-field-type: uint8

    data-stream-types:
      main:
        $is-default: true
        $default-clock-type-name: cpu
        $features:
          packet:
            total-size-field-type: byte-packed-uint16       # in bits: a packet is under 8 KiB
            content-size-field-type: byte-packed-uint16
            discarded-event-records-counter-snapshot-field-type: byte-packed-uint32
          event-record:
            type-id-field-type: uint8
            timestamp-field-type: byte-packed-uint32        # the packet has the high bits

        $include: [freertos.yaml] # the kernel's events, interrupts and spans; --dump-config shows them

        event-record-types:
          # An event of your own is an instant, with its members as arguments.
          measurement:
            payload-field-type:
              class: structure
              members:
                - channel: uint8
                - value: byte-packed-int32
