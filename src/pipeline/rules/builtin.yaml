# The rules that weft has with no set-up. docs/ctf.md describes their form. A user's own come first.

# Whose an event is.
- events: "*"
  tid: [$context.vtid, $context.tid, $packet.tid, $perf_tid, $context.pthread_id]
  pid: [$context.vpid, $context.pid, $packet.pid, $perf_pid]
  cpu: [$packet.cpu_id, $context.cpu_id, $perf_cpu, $cpu_id, $core_id]
  thread_name: $context.procname
  process_name: $context.process_name

# What `weft convert` writes.
- begin: weft:begin
  end: weft:end
  name: $context.name
  category: $context.category
- begin: weft:async_begin
  end: weft:async_end
  name: $context.name
  category: $context.category
  key: $context.key
- instant: ["weft:instant", "weft:async_instant"]
  name: $context.name
  category: $context.category
  key: $context.key
- counter: weft:counter
  name: $context.name
  value: $value
- flow: weft:flow
  name: $context.name
  category: $context.category
  id: [$context.key, $id]
  step: [$context.step, $step]

# Linux, as LTTng and `perf data convert` record it.
- switch: [sched_switch, "sched:sched_switch"]
  tid: [$next_tid, $next_pid]
  thread_name: $next_comm
  priority: $next_prio
  prev_tid: [$prev_tid, $prev_pid]
  state: $prev_state
- thread: lttng_statedump_process_state
  tid: $tid
  pid: $pid
  thread_name: $name
- new_thread: sched_process_fork
  tid: $child_tid
  pid: $child_pid
  thread_name: $child_comm
- begin: [syscall_entry_*, compat_syscall_entry_*, "syscalls:sys_enter_*"]
  end: [syscall_exit_*, compat_syscall_exit_*, "syscalls:sys_exit_*"]
  name: sys_$*
  errno: $ret
- begin: [sys_*, compat_sys_*]
  end: exit_syscall
  name: sys_$*
  errno: $ret
- begin: "raw_syscalls:sys_enter"
  end: "raw_syscalls:sys_exit"
  name: syscall $id
  errno: $ret
- begin: [irq_handler_entry, "irq:irq_handler_entry"]
  end: [irq_handler_exit, "irq:irq_handler_exit"]
  name: irq $irq $name
  handler: [Interrupts on CPU $packet.cpu_id, Interrupts on CPU $perf_cpu]
- begin: [irq_softirq_entry, softirq_entry, "irq:softirq_entry"]
  end: [irq_softirq_exit, softirq_exit, "irq:softirq_exit"]
  name: softirq $vec
  handler: [Interrupts on CPU $packet.cpu_id, Interrupts on CPU $perf_cpu]

# Programs built with -finstrument-functions, under LTTng-UST and under Zephyr.
- begin: "lttng_ust_cyg_profile:func_entry"
  end: "lttng_ust_cyg_profile:func_exit"
  name: $addr
  frame: $addr
- begin: "lttng_ust_cyg_profile_fast:func_entry"
  end: "lttng_ust_cyg_profile_fast:func_exit"
  name: $addr
- events: [func_entry_with_context, func_exit_with_context]
  time: $timestamp
  tid: $thread_id
  thread_name: $thread_name
- begin: func_entry_with_context
  end: func_exit_with_context
  name: $callee
  frame: $callee

# Zephyr's kernel.
- switch: thread_switched_in
  tid: $thread_id
  thread_name: $name
- switch: thread_switched_out
  prev_tid: $thread_id
- new_thread: thread_create
  tid: $thread_id
  thread_name: $name
- thread: [thread_name_set, thread_info]
  tid: $thread_id
  thread_name: $name
- begin: isr_enter
  end: [isr_exit, isr_exit_to_scheduler]
  name: [isr $irq, isr]
  handler: [Interrupts on CPU $packet.cpu_id, Interrupts on CPU $context.cpu_id,
            Interrupts on CPU $cpu_id, Interrupts on CPU $core_id, Interrupts]
- instant: [timer_start, timer_stop]
# Their `result` is a descriptor or a count, unless it is negative.
- begin: socket_*_enter
  end: socket_*_exit
  name: socket_$*
  errno: [$result, $ret]
- begin: timer_status_sync_enter
  end: timer_status_sync_exit
  name: timer_status_sync
# Their `thread_id` is the thread that they act on.
- begin: thread_*_enter
  end: thread_*_exit
  name: thread_$*
  errno: $ret
  result: $result

# Pairs of names. A begin that has a field `name` is named by it.
- begin: ["*_begin", "*:begin", "*.begin", "*_start", "*:start", "*.start"]
  end: ["*_end", "*:end", "*.end", "*_stop", "*:stop", "*.stop"]
  name: [$name, $*]
  default_tid: [$thread_id, $tid]
  result: $result
- begin: ["*_enter", "*:enter", "*.enter", "*_entry", "*:entry", "*.entry"]
  end: ["*_exit", "*:exit", "*.exit"]
  default_tid: [$thread_id, $tid]
  errno: $ret
  result: $result
