# The request's number is the span's id, which the gateway takes as its own span's parent.
- begin: report_sent
  end: report_answered
  name: report
  id: $request
  result: $status
