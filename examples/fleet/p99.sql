-- The slowest one in a hundred `read_sensor` spans, by the version in the devices' CTF environment.
-- Spark and DuckDB both run this as it is.
select version.value as firmware,
       count(distinct slice.source_id) as devices,
       count(*) as spans,
       percentile_cont(0.99) within group (order by slice.dur) as p99_ns
from slice
join (select source_id, max(value) as value -- a device may have a trace for each of its cores
      from source_info where key = 'firmware_version' group by source_id) version
  on version.source_id = slice.source_id
where slice.name = 'read_sensor' and slice.dur >= 0
group by version.value
order by version.value
