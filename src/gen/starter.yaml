# A tracer for firmware. Make its C code and its metadata with
#
#     weft gen --platform sink --platform ring THIS_FILE
#
# The language is barectf's. weft knows the names of these events, so `weft top` needs no rules.
--- !<tag:barectf.org,2020/3/config>
options:
  code-generation:
    prefix: tracer                # tracer.c, tracer.h and tracer_main_trace_span_begin()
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

        event-record-types:
          # Any pair x_begin and x_end is a span. A member `name` names it, and may be an
          # enumeration, which is cheaper. A `result` other than 0 is a failure.
          span_begin:
            payload-field-type:
              class: structure
              members:
                - name: string
          span_end:
            payload-field-type:
              class: structure
              members:
                - result: byte-packed-int32

          # Trace this when a task gets the core. The events that follow are that task's.
          thread_switched_in:
            payload-field-type:
              class: structure
              members:
                - thread_id: byte-packed-uint32
                - name: string

          # Trace these first and last in a handler. They get a track of their own.
          isr_enter:
            payload-field-type:
              class: structure
              members:
                - irq: uint8
          isr_exit: {}

          # Any other event is an instant, with its members as arguments.
          measurement:
            payload-field-type:
              class: structure
              members:
                - channel: uint8
                - value: byte-packed-int32
