# The events of the platform `freertos`. Include this in a data stream type.
#
# An event that is about a task or a queue has its name too, so that any part of a stream can be
# read by itself, such as a ring that has wrapped.
event-record-types:
  freertos_create:
    payload-field-type:
      class: structure
      members:
        - &task {task: {field-type: &handle {class: uint, size: 32, alignment: 8, preferred-display-base: hex}}}
        - &name {name: {field-type: &string {class: string}}}
        - &priority {priority: {field-type: &byte {class: uint, size: 8}}}
  freertos_delete:
    payload-field-type: {class: structure, members: [*task, *name]}
  freertos_suspend:
    payload-field-type: {class: structure, members: [*task, *name]}
  freertos_switch:
    payload-field-type:
      class: structure
      members: [*task, *name, *priority, preempts: {field-type: *byte}]
  freertos_ready:
    payload-field-type:
      class: structure
      members: [*task, *name, in_interrupt: {field-type: *byte}]
  freertos_priority:
    payload-field-type:
      class: structure
      members:
        - *task
        - *name
        - *priority
        - change:
            field-type: {class: uenum, size: 8, mappings: {set: [0], inherited: [1], restored: [2]}}

  freertos_delay: {}
  freertos_wait_notification:
    payload-field-type: {class: structure, members: [index: {field-type: *byte}]}
  freertos_wait:
    payload-field-type:
      class: structure
      members:
        - &object {object: {field-type: *handle}}
        - *name
        - kind:
            field-type:
              class: uenum
              size: 8
              mappings: {queue: [0], room in queue: [1], semaphore: [2], event group: [3]}
  freertos_wait_mutex:
    payload-field-type: {class: structure, members: [*object, *name, holder: {field-type: *string}]}

  freertos_take:
    payload-field-type: {class: structure, members: [*object, *name]}
  freertos_give:
    payload-field-type: {class: structure, members: [*object]}
  freertos_queue:
    payload-field-type:
      class: structure
      members: [*object, *name, items: {field-type: &short {class: uint, size: 16, alignment: 8}}]

  isr_enter:
    payload-field-type: {class: structure, members: [irq: {field-type: *short}]}
  isr_exit: {}
  span_begin:
    payload-field-type: {class: structure, members: [*name]}
  span_end:
    payload-field-type:
      class: structure
      members: [result: {field-type: {class: sint, size: 32, alignment: 8}}]
