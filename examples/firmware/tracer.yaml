# What `weft gen --init` writes, made to fit this firmware.
--- !<tag:barectf.org,2020/3/config>
trace:
  type:
    $include: [stdint.yaml, stdmisc.yaml]
    native-byte-order: little-endian
    clock-types:
      cpu: {frequency: 25000000, origin-is-unix-epoch: false, $c-type: uint64_t}
    $features:
      data-stream-type-id-field-type: uint8
    data-stream-types:
      main:
        $is-default: true
        $default-clock-type-name: cpu
        $features:
          packet:
            total-size-field-type: byte-packed-uint16
            content-size-field-type: byte-packed-uint16
            discarded-event-records-counter-snapshot-field-type: byte-packed-uint32
          event-record:
            type-id-field-type: uint8
            timestamp-field-type: byte-packed-uint32
        event-record-types:
          span_begin:
            payload-field-type: {class: structure, members: [name: string]}
          span_end:
            payload-field-type: {class: structure, members: [result: int8]}
          thread_switched_in:
            payload-field-type: {class: structure, members: [thread_id: uint8, name: string]}
          isr_enter:
            payload-field-type: {class: structure, members: [irq: uint8]}
          isr_exit:
            payload-field-type: {class: structure, members: [tick: byte-packed-uint32]}
          boot:
            payload-field-type: {class: structure, members: [resets: byte-packed-uint32]}
          fault:
            payload-field-type: {class: structure, members: [status: byte-packed-uint32]}
