"""The protocol's messages, with only the fields that rbuild uses. Names do not affect the wire format."""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# Each field is NUMBER:NAME:TYPE, and `*` marks a repeated one.
_SCHEMA = {
    "Empty": "",
    "Any": "1:type_url:string 2:value:bytes",
    "Time": "1:seconds:int64 2:nanos:int32",  # both Duration and Timestamp
    "Status": "1:code:int32 2:message:string 3:details:*Any",
    "RetryInfo": "1:retry_delay:Time",
    "Digest": "1:hash:string 2:size_bytes:int64",
    "Property": "1:name:string 2:value:string",  # also EnvironmentVariable
    "Platform": "1:properties:*Property",
    "Command": """1:arguments:*string 2:environment_variables:*Property 3:output_files:*string 5:platform:Platform
        6:working_directory:string 7:output_paths:*string""",
    "Action": "1:command_digest:Digest 2:input_root_digest:Digest 6:timeout:Time 9:salt:bytes 10:platform:Platform",
    "FileNode": "1:name:string 2:digest:Digest 4:is_executable:bool",
    "DirectoryNode": "1:name:string 2:digest:Digest",
    "Directory": "1:files:*FileNode 2:directories:*DirectoryNode",
    "OutputFile": "1:path:string 2:digest:Digest 4:is_executable:bool",
    "ExecutedActionMetadata": "3:worker_start_timestamp:Time 4:worker_completed_timestamp:Time",
    "ActionResult": """2:output_files:*OutputFile 4:exit_code:int32 5:stdout_raw:bytes 6:stdout_digest:Digest
        7:stderr_raw:bytes 8:stderr_digest:Digest 9:execution_metadata:ExecutedActionMetadata""",
    "ExecuteRequest": "1:instance_name:string 3:skip_cache_lookup:bool 6:action_digest:Digest",
    "ExecuteResponse": "1:result:ActionResult 2:cached_result:bool 3:status:Status",
    "Operation": "1:name:string 3:done:bool 4:error:Status 5:response:Any",
    "OperationRequest": "1:name:string",  # of both WaitExecution and CancelOperation
    "GetActionResultRequest": "1:instance_name:string 2:action_digest:Digest",
    "UpdateActionResultRequest": "1:instance_name:string 2:action_digest:Digest 3:action_result:ActionResult",
    "FindMissingBlobsRequest": "1:instance_name:string 2:blob_digests:*Digest",
    "FindMissingBlobsResponse": "2:missing_blob_digests:*Digest",
    "Blob": "1:digest:Digest 2:data:bytes 3:status:Status",  # a batch upload has no status
    "BlobStatus": "1:digest:Digest 2:status:Status",
    "BatchUpdateBlobsRequest": "1:instance_name:string 2:requests:*Blob",
    "BatchUpdateBlobsResponse": "1:responses:*BlobStatus",
    "BatchReadBlobsRequest": "1:instance_name:string 2:digests:*Digest",
    "BatchReadBlobsResponse": "1:responses:*Blob",
    "ReadRequest": "1:resource_name:string",
    "ReadResponse": "10:data:bytes",
    "WriteRequest": "1:resource_name:string 2:write_offset:int64 3:finish_write:bool 10:data:bytes",
    "WriteResponse": "1:committed_size:int64",
    "GetCapabilitiesRequest": "1:instance_name:string",
    "SemVer": "1:major:int32 2:minor:int32",
    "CacheCapabilities": "1:digest_functions:*int32 4:max_batch_total_size_bytes:int64",
    "ExecutionCapabilities": "1:digest_function:int32 2:exec_enabled:bool 5:digest_functions:*int32",
    "ServerCapabilities": """1:cache_capabilities:CacheCapabilities 2:execution_capabilities:ExecutionCapabilities
        4:low_api_version:SemVer 5:high_api_version:SemVer""",
}
SHA256 = 1  # in the enumeration DigestFunction


def _create_message_classes() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="reapi.proto", syntax="proto3")
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for number, field_name, declared_type in (field.split(":") for field in fields.split()):
            type_name = declared_type.removeprefix("*")
            message.field.add(
                name=field_name,
                number=int(number),
                label="LABEL_OPTIONAL" if type_name == declared_type else "LABEL_REPEATED",
                type="TYPE_MESSAGE" if type_name in _SCHEMA else f"TYPE_{type_name.upper()}",
                type_name=f".{type_name}" if type_name in _SCHEMA else None,
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in _SCHEMA}


_CLASSES = _create_message_classes()


def encode_message(type_name: str, /, **fields: object) -> bytes:
    """Serialize a message. A nested message in `fields` is a dictionary."""
    data: bytes = _CLASSES[type_name](**fields).SerializeToString(deterministic=True)
    return data


def decode_message(type_name: str, data: bytes) -> Any:
    return _CLASSES[type_name].FromString(data)


def get_seconds(time: Any) -> float:
    return float(time.seconds + time.nanos / 1e9)
