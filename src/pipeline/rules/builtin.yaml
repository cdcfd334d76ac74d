# The rules that weft has with no set-up. docs/ctf.md describes their form. A user's own come first.

# Whose an event is. In a container `vtid` differs from `tid`, which is what switches have.
- events: "*"
  tid: [$context.tid, $context.vtid, $packet.tid, $perf_tid, $context.pthread_id]
  pid: [$context.pid, $context.vpid, $packet.pid, $perf_pid]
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
- wait: weft:wait
  tid: $tid
  pid: $context.target_pid
  process_name: $context.target_process_name
  name: $object

# Linux. perf.data, trace.dat and `perf data convert` name an event with its system; ftrace's text,
# Perfetto and LTTng without. Only `weft convert` gives the target's process.
- switch: [sched_switch, "sched:sched_switch"]
  tid: [$next_tid, $next_pid]
  pid: $context.target_pid
  process_name: $context.target_process_name
  thread_name: $next_comm
  priority: $next_prio
  prev_tid: [$prev_tid, $prev_pid]
  state: $prev_state
- wakeup: [sched_waking, sched_wakeup_new, "sched:sched_waking", "sched:sched_wakeup_new"]
  tid: [$tid, $pid]
  pid: $context.target_pid
  process_name: $context.target_process_name
  thread_name: $comm
  flags: $common_flags
- wakeup: [sched_wakeup, "sched:sched_wakeup"]
  tid: [$tid, $pid]
  pid: $context.target_pid
  process_name: $context.target_process_name
  thread_name: $comm
  flags: $common_flags
  completion: true
- wait: [sched_blocked_reason, "sched:sched_blocked_reason"]
  tid: [$tid, $pid]
  pid: $context.target_pid
  process_name: $context.target_process_name
  name: $caller
  io_wait: $io_wait
- thread: lttng_statedump_process_state
  tid: $tid
  pid: $pid
  thread_name: $name
- new_thread: sched_process_fork
  tid: $child_tid
  pid: $child_pid
  thread_name: $child_comm
- new_thread: [task_newtask, "task:task_newtask"]
  tid: $pid
  thread_name: $comm
- new_thread: [sched_process_fork, "sched:sched_process_fork"]
  tid: $child_pid
  thread_name: $child_comm
- thread: [task_rename, "task:task_rename"]
  tid: $pid
  thread_name: $newcomm
- {counter: [cpu_frequency, "power:cpu_frequency"], name: cpufreq, cpu: $cpu_id, value: $state}
- {counter: [cpu_idle, "power:cpu_idle"], name: cpuidle, cpu: $cpu_id, value: $state}
- marker: [print, bprint, bputs, "ftrace:print", "ftrace:bprint", "ftrace:bputs"]
  message: [$buf, $str]
- begin: [funcgraph_entry, "ftrace:funcgraph_entry"]
  end: [funcgraph_exit, "ftrace:funcgraph_exit"]
  name: $func
  frame: $depth
# It has no exit under its own number, so a span would hold all that its thread does later.
- instant: [syscall_*_rt_sigreturn, compat_syscall_*sigreturn, "syscalls:sys_*_rt_sigreturn"]
  name: sys_rt_sigreturn
- begin: [syscall_entry_*, compat_syscall_entry_*, "syscalls:sys_enter_*", sys_enter_*]
  end: [syscall_exit_*, compat_syscall_exit_*, "syscalls:sys_exit_*", sys_exit_*]
  name: sys_$*
  errno: $ret
- begin: [sys_enter, "raw_syscalls:sys_enter"]
  end: [sys_exit, "raw_syscalls:sys_exit"]
  name: syscall $id
  errno: $ret
- begin: [sys_*, compat_sys_*]
  end: exit_syscall
  name: sys_$*
  errno: $ret
- begin: [irq_handler_entry, "irq:irq_handler_entry"]
  end: [irq_handler_exit, "irq:irq_handler_exit"]
  name: irq $irq $name
  handler: &linux [Interrupts on CPU $packet.cpu_id, Interrupts on CPU $perf_cpu, Interrupts]
- begin: [irq_softirq_entry, softirq_entry, "irq:softirq_entry"]
  end: [irq_softirq_exit, softirq_exit, "irq:softirq_exit"]
  name: softirq $vec
  handler: *linux
# A CPU's own timer and the calls from other CPUs may pass no irq_handler_entry.
- begin: [hrtimer_expire_entry, timer_hrtimer_expire_entry, "timer:hrtimer_expire_entry"]
  end: [hrtimer_expire_exit, timer_hrtimer_expire_exit, "timer:hrtimer_expire_exit"]
  name: hrtimer_expire
  handler: *linux
- begin: [x86_irq_vectors_*_entry, "irq_vectors:*_entry"]
  end: [x86_irq_vectors_*_exit, "irq_vectors:*_exit"]
  name: irq $*
  handler: *linux
- {begin: local_timer_entry, end: local_timer_exit, name: irq local_timer, handler: *linux}
- {begin: reschedule_entry, end: reschedule_exit, name: irq reschedule, handler: *linux}
- {begin: irq_work_entry, end: irq_work_exit, name: irq irq_work, handler: *linux}
- {begin: call_function_entry, end: call_function_exit, name: irq call_function, handler: *linux}
- begin: call_function_single_entry
  end: call_function_single_exit
  name: irq call_function_single
  handler: *linux
- begin: [ipi_entry, "ipi:ipi_entry"]
  end: [ipi_exit, "ipi:ipi_exit"]
  name: ipi
  handler: *linux

# Programs built with -finstrument-functions, under LTTng-UST and under Zephyr.
- begin: "lttng_ust_cyg_profile:func_entry"
  end: "lttng_ust_cyg_profile:func_exit"
  function: $addr
  name: $addr
  frame: $addr
- begin: "lttng_ust_cyg_profile_fast:func_entry"
  end: "lttng_ust_cyg_profile_fast:func_exit"
  function: $addr
  name: $addr
- events: [func_entry_with_context, func_exit_with_context]
  time: $timestamp
  tid: $thread_id
  thread_name: $thread_name
- begin: func_entry_with_context
  end: func_exit_with_context
  name: $callee
  frame: $callee

# LTTng-UST's tracef and tracelog. The names of levels are those from 2.13 on, and those before.
- {log: "lttng_ust_tracef:event", message: $msg, level: debug}
- log: ["lttng_ust_tracelog:LTTNG_UST_TRACEPOINT_LOGLEVEL_*", "lttng_ust_tracelog:TRACE_*"]
  message: $msg
  level: $*
  name: $func
  file: $file
  line: $line

# ROS 2.
- object: "ros2:rclcpp_callback_register"
  kind: callback
  id: $callback
  name: $symbol
- begin: "ros2:callback_start"
  end: "ros2:callback_end"
  name: ${callback[callback]}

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
- thread: [thread_priority_set, thread_sched_priority_set]
  tid: $thread_id
  thread_name: $name
  priority: $prio
# A thread that is resumed or woken may still be blocked on something else, so only these count.
- wakeup: [thread_ready, thread_sched_ready]
  tid: $thread_id
  thread_name: $name
- wait: [thread_pending, thread_sched_pend]
  tid: $thread_id
- wait: [thread_suspend, thread_sched_suspend]
  tid: $thread_id
  state: suspended
- wait: [thread_abort, thread_sched_abort]
  tid: $thread_id
  state: dead
- wait: [k_sleep_enter, thread_sleep_ticks_enter]
  end: [k_sleep_exit, thread_sleep_ticks_exit, thread_yield]
  name: sleep
- {wait: mutex_lock_blocking, end: mutex_lock_exit, name: mutex $id}
- {wait: semaphore_take_blocking, end: semaphore_take_exit, name: semaphore $id}
- {wait: queue_get_blocking, end: queue_get_exit, name: queue $id}
- {wait: msgq_*_blocking, end: msgq_*_exit, name: message queue $id}
- {wait: pipe_*_blocking, end: pipe_*_exit, name: pipe $id}
- {wait: stack_pop_blocking, end: stack_pop_exit, name: stack $id}
- {wait: mem_slab_alloc_blocking, end: mem_slab_alloc_exit, name: slab $id}
- {wait: timer_status_sync_blocking, end: timer_status_sync_exit, name: timer $id}
- {wait: mbox_get_blocking, end: mbox_get_exit, name: mailbox $mbox_id}
- {wait: event_wait_blocking, end: event_wait_exit, name: event $event_id}
- {wait: thread_join_blocking, end: thread_join_exit, name: thread $thread_id}
- {wait: condvar_wait_enter, end: condvar_wait_exit, name: condition variable $id}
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

# FreeRTOS, by the hooks that `weft gen` writes. Its interrupts have Zephyr's events.
- new_thread: freertos_create
  tid: $task
  thread_name: $name
- switch: freertos_switch
  tid: $task
  thread_name: $name
  priority: $priority
  state: $preempts
  states: {1: preempted}
- wakeup: freertos_ready
  tid: $task
  thread_name: $name
  in_interrupt: $in_interrupt
- {wait: freertos_suspend, tid: $task, thread_name: $name, state: suspended}
- {wait: freertos_delete, tid: $task, thread_name: $name, state: dead}
- {counter: freertos_priority, name: priority of $name, value: $priority}
- {instant: freertos_priority, name: priority $change, tid: $task, thread_name: $name}
- object: [freertos_wait, freertos_wait_mutex, freertos_take, freertos_queue]
  kind: queue
  id: $object
  name: $name
- {wait: freertos_delay, name: delay}
- {wait: freertos_wait_notification, name: notification $index}
- {wait: freertos_wait, name: "$kind ${queue[object]}"}
- {wait: freertos_wait_mutex, name: "mutex ${queue[object]} (held by $holder)"}
- {begin: freertos_take, end: freertos_give, key: mutex $object, name: "mutex ${queue[object]}"}
- {counter: freertos_queue, name: "queue ${queue[object]}", value: $items}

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
