"""The duties of an OTLP server, as a real gRPC client sees them on both ports."""

import grpc
import pytest
from harness import PATIENCE_SECONDS
from harness.server import Server
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2_grpc import LogsServiceStub
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2_grpc import MetricsServiceStub
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2_grpc import TraceServiceStub

KEY = "ingest-key-for-tests"
AS_SENDER = {"metadata": [("authorization", f"Bearer {KEY}")], "timeout": PATIENCE_SECONDS}
RUN = b"\x07" * 16
SPAN = {"trace_id": RUN, "span_id": b"\x01" * 8, "name": "work", "start_time_unix_nano": 1, "end_time_unix_nano": 2}


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path, "--max-request-mib", "1", "--allowed-host", "tower.test", RUNTOWER_KEY=KEY) as server:
        yield server


@pytest.fixture(params=["grpc_address", "address"])
def channel(server, request):
    with grpc.insecure_channel(getattr(server, request.param), [("grpc.enable_http_proxy", 0)]) as channel:
        yield channel


def traces(*spans):
    return ExportTraceServiceRequest(resource_spans=[{"scope_spans": [{"spans": spans}]}])


def refusal(call, request, **options):
    with pytest.raises(grpc.RpcError) as raised:
        call(request, **options)
    return raised.value


def test_a_bad_span_costs_only_itself(server, channel):
    answer = TraceServiceStub(channel).Export(traces(SPAN, {**SPAN, "span_id": bytes(8)}), **AS_SENDER)
    assert answer.partial_success.rejected_spans == 1
    assert answer.partial_success.error_message
    assert [span["name"] for span in server.snapshot(RUN.hex())["spans"]] == ["work"]


def test_full_success_has_no_partial_success(channel):
    assert not TraceServiceStub(channel).Export(traces(SPAN), **AS_SENDER).HasField("partial_success")


def test_undecodable_bytes_are_an_invalid_argument(channel):
    export = channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")
    assert refusal(export, b"\xff\xff\xff", **AS_SENDER).code() == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize("compression", [grpc.Compression.NoCompression, grpc.Compression.Gzip])
def test_a_request_over_the_limit_exhausts_resources(server, channel, compression):
    request = traces({**SPAN, "name": "x" * (2 << 20)})
    error = refusal(TraceServiceStub(channel).Export, request, compression=compression, **AS_SENDER)
    assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    assert "max-request-mib" in error.details()
    assert server.runs() == []


@pytest.mark.parametrize("metadata", [[], [("authorization", "Bearer another-key")]])
def test_a_sender_without_the_key_is_unauthenticated(server, channel, metadata):
    error = refusal(TraceServiceStub(channel).Export, traces(SPAN), metadata=metadata)
    assert error.code() == grpc.StatusCode.UNAUTHENTICATED
    assert server.runs() == []


def test_a_log_joins_its_span(server, channel):
    TraceServiceStub(channel).Export(traces(SPAN), **AS_SENDER)
    record = {"trace_id": RUN, "span_id": SPAN["span_id"], "time_unix_nano": 1, "body": {"string_value": "hello"}}
    request = ExportLogsServiceRequest(resource_logs=[{"scope_logs": [{"log_records": [record]}]}])
    assert not LogsServiceStub(channel).Export(request, **AS_SENDER).HasField("partial_success")
    assert server.snapshot(RUN.hex())["run"]["counts"]["logs"] == 1


def test_metrics_are_accepted(channel):
    metric = {"name": "queue.depth", "gauge": {"data_points": [{"time_unix_nano": 1, "as_int": 3}]}}
    request = ExportMetricsServiceRequest(resource_metrics=[{"scope_metrics": [{"metrics": [metric]}]}])
    assert MetricsServiceStub(channel).Export(request, **AS_SENDER).partial_success.rejected_data_points == 0
