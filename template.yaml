AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Agent Controller gateway

Parameters:
  PublicBaseUrl:
    Type: String
    Default: ""
    Description: The gateway's address, if you put a domain of your own before the API.
  WebPushSubject:
    Type: String
    Default: ""
    Description: An e-mail address at which push services can reach you. The API's address by default.
  FactoryToken:
    Type: String
    Default: ""
    NoEcho: true
    Description: The bearer token with which controllers are provisioned and firmware is published. Without it, nobody can do either.
  GatewayRootCaPem:
    Type: String
    Default: ""
    Description: The root certificate by which new controllers know the gateway, as PEM with \n for line ends. A function's variables hold 4 KB in all.
  GatewayNextRootCaPem:
    Type: String
    Default: ""
    Description: The root that will follow it.
  OtaSigningKey:
    Type: String
    Default: ""
    NoEcho: true
    Description: The shared key of firmware that checks a manifest's HMAC. Firmware that checks Ed25519 needs none.
  TranscriptionUrl:
    Type: String
    Default: ""
    Description: An OpenAI-compatible endpoint that turns speech into text. OpenAI's own by default, once it has a key.
  TranscriptionApiKey:
    Type: String
    Default: ""
    NoEcho: true
  TranscriptionModel:
    Type: String
    Default: whisper-1
  VisionUrl:
    Type: String
    Default: ""
    Description: An OpenAI-compatible endpoint that describes pictures. OpenAI's own by default, once it has a key.
  VisionApiKey:
    Type: String
    Default: ""
    NoEcho: true
  VisionModel:
    Type: String
    Default: gpt-4o-mini

Conditions:
  HasWebPushSubject: !Not [!Equals [!Ref WebPushSubject, ""]]

Globals:
  Function:
    Runtime: provided.al2023
    Architectures: [arm64]
    Handler: bootstrap
    MemorySize: 256
    Timeout: 29
    Environment:
      Variables:
        DEPLOYMENT_MODE: cloud
        DISCOVERY_NAME: !Ref AWS::StackName
        PUBLIC_BASE_URL: !Ref PublicBaseUrl
        EDGE_SECRET: !Sub "{{resolve:secretsmanager:${EdgeSecret}}}"
        TABLE_NAME: !Ref Table
        BUCKET_NAME: !Ref Bucket
        WORK_QUEUE_URL: !Ref WorkQueue
        PUSH_QUEUE_URL: !Ref PushQueue
        TRANSCRIBE_QUEUE_URL: !Ref TranscribeQueue
        RETENTION_QUEUE_URL: !Ref RetentionQueue
        TOOL_QUEUE_URL: !Ref ToolQueue
        SOCKET_URL: !Sub wss://${SocketApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/live

Resources:
  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: dueShard, AttributeType: S}
        - {AttributeName: dueAt, AttributeType: "N"}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema:
            - {AttributeName: dueShard, KeyType: HASH}
            - {AttributeName: dueAt, KeyType: RANGE}
          Projection: {ProjectionType: INCLUDE, NonKeyAttributes: [dueQueue]}
      TimeToLiveSpecification: {AttributeName: expiresAt, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration: {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      # A signed URL is its own credential, so the page's origin does not matter.
      CorsConfiguration:
        CorsRules:
          - {AllowedOrigins: ["*"], AllowedMethods: [GET, PUT], AllowedHeaders: [content-type, range, x-amz-checksum-sha256], MaxAge: 3600}

  # The timings are those of shared/platform/queue.
  WorkQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 180
      RedrivePolicy: {deadLetterTargetArn: !GetAtt WorkDeadLetters.Arn, maxReceiveCount: 5}

  WorkDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  PushQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 180
      RedrivePolicy: {deadLetterTargetArn: !GetAtt PushDeadLetters.Arn, maxReceiveCount: 5}

  PushDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  TranscribeQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 180
      RedrivePolicy: {deadLetterTargetArn: !GetAtt TranscribeDeadLetters.Arn, maxReceiveCount: 5}

  TranscribeDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  ToolQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 180
      RedrivePolicy: {deadLetterTargetArn: !GetAtt ToolDeadLetters.Arn, maxReceiveCount: 5}

  ToolDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  RetentionQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 180
      RedrivePolicy: {deadLetterTargetArn: !GetAtt RetentionDeadLetters.Arn, maxReceiveCount: 5}

  RetentionDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  # Each function has a role of its own, with only the policies that it names.
  RecordsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Read and write records by key, with no scan, and tell sockets and the push queue of a change.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem, dynamodb:ConditionCheckItem]
            Resource: !GetAtt Table.Arn
          - Effect: Allow
            Action: execute-api:ManageConnections
            Resource: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${SocketApi}/live/*/@connections/*
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: !GetAtt PushQueue.Arn

  DeliveryPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Keep a command's long text and pictures, and check on the command later.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
            Resource: !Sub ${Bucket.Arn}/*
          # Without this, S3 answers 403 for an object that is not there.
          - Effect: Allow
            Action: s3:ListBucket
            Resource: !GetAtt Bucket.Arn
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: !GetAtt WorkQueue.Arn

  SealPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Read the key that seals stored secrets, and make it on first use.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [ssm:GetParameter, ssm:PutParameter]
            Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/agent-controller/${Table}/seal-key
          - Effect: Deny
            Action: ssm:PutParameter
            Resource: "*"
            Condition: {StringEquals: {ssm:Overwrite: "true"}}

  TranscribePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Queue a recording.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: !GetAtt TranscribeQueue.Arn

  AccountFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/account/lambda
      Policies: [!Ref RecordsPolicy, !Ref DeliveryPolicy]

  AccountPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref AccountFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  DevicesFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/devices/lambda
      Policies: [!Ref RecordsPolicy, !Ref DeliveryPolicy]

  DevicesPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref DevicesFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  CommandsFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/commands/lambda
      Policies: [!Ref RecordsPolicy, !Ref DeliveryPolicy]

  CommandsPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref CommandsFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  EnvironmentsFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/environments/lambda
      Policies: [!Ref RecordsPolicy, !Ref DeliveryPolicy]

  EnvironmentsPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref EnvironmentsFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  ConnectionsFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/connections/lambda
      MemorySize: 512
      Policies:
        - !Ref RecordsPolicy
        - !Ref DeliveryPolicy
        - !Ref SealPolicy
        - Statement:
            - Effect: Allow
              Action: sqs:SendMessage
              Resource: !GetAtt ToolQueue.Arn

  ConnectionsPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ConnectionsFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  SchedulesFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/schedules/lambda
      Policies: [!Ref RecordsPolicy, !Ref DeliveryPolicy]

  SchedulesPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref SchedulesFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  ControlsFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/controls/lambda
      Policies: [!Ref RecordsPolicy, !Ref DeliveryPolicy]

  ControlsPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ControlsFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  FleetFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/fleet/lambda
      Policies: [!Ref RecordsPolicy, !Ref DeliveryPolicy, !Ref SealPolicy]
      Environment:
        Variables:
          FACTORY_TOKEN: !Ref FactoryToken
          GATEWAY_TLS_ROOT_CA_PEM: !Ref GatewayRootCaPem
          GATEWAY_TLS_NEXT_ROOT_CA_PEM: !Ref GatewayNextRootCaPem
          OTA_SIGNING_KEY: !Ref OtaSigningKey

  FleetPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref FleetFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  InboxFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/inbox/lambda
      Policies: [!Ref RecordsPolicy, !Ref SealPolicy]

  InboxPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref InboxFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  MediaFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/media/lambda
      MemorySize: 512
      Policies: [!Ref RecordsPolicy, !Ref DeliveryPolicy, !Ref SealPolicy, !Ref TranscribePolicy]
      Environment:
        Variables:
          TRANSCRIPTION_URL: !Ref TranscriptionUrl
          TRANSCRIPTION_API_KEY: !Ref TranscriptionApiKey
          TRANSCRIPTION_MODEL: !Ref TranscriptionModel
          VISION_URL: !Ref VisionUrl
          VISION_API_KEY: !Ref VisionApiKey
          VISION_MODEL: !Ref VisionModel

  MediaPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref MediaFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  ThreadsFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/threads/lambda
      Policies: [!Ref RecordsPolicy, !Ref DeliveryPolicy]

  ThreadsPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ThreadsFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  RelayFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/relay/lambda
      Policies: [!Ref RecordsPolicy, !Ref DeliveryPolicy]

  RelayPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref RelayFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${SocketApi}/*

  WorkFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/work/lambda
      # A large rollout queues its own next page, more often than the 16 times that Lambda allows a loop.
      RecursiveLoop: Allow
      Policies: [!Ref RecordsPolicy, !Ref DeliveryPolicy]
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt WorkQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            # A new account may run only ten functions at once, and the relay needs some.
            ScalingConfig: {MaximumConcurrency: 2}

  PushFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/push/lambda
      Policies: [!Ref RecordsPolicy, !Ref SealPolicy]
      Environment:
        Variables:
          WEB_PUSH_SUBJECT: !If [HasWebPushSubject, !Ref WebPushSubject, !Sub "https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}"]
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt PushQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 3}

  TranscribeFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/transcribe/lambda
      # Longer than any provider is given, and shorter than the queue's visibility.
      Timeout: 170
      Policies: [!Ref RecordsPolicy, !Ref DeliveryPolicy, !Ref TranscribePolicy]
      Environment:
        Variables:
          TRANSCRIPTION_URL: !Ref TranscriptionUrl
          TRANSCRIPTION_API_KEY: !Ref TranscriptionApiKey
          TRANSCRIPTION_MODEL: !Ref TranscriptionModel
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt TranscribeQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  ToolsFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/tools/lambda
      MemorySize: 512
      Timeout: 170
      Policies: [!Ref RecordsPolicy, !Ref DeliveryPolicy, !Ref SealPolicy]
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt ToolQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 3}

  RetentionFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/retention/lambda
      Policies:
        - !Ref RecordsPolicy
        - Statement:
            - Effect: Allow
              Action: s3:DeleteObject
              Resource: !Sub ${Bucket.Arn}/*/media/*
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt RetentionQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}

  TickFunction:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: go1.x}
    Properties:
      CodeUri: functions/tick/lambda
      Policies:
        - Statement:
            - Effect: Allow
              Action: dynamodb:GetItem
              Resource: !GetAtt Table.Arn
              Condition: {ForAllValues:StringEquals: {dynamodb:LeadingKeys: [format]}}
            - Effect: Allow
              Action: dynamodb:Query
              Resource: !Sub ${Table.Arn}/index/due
            - Effect: Allow
              Action: sqs:SendMessage
              Resource: [!GetAtt WorkQueue.Arn, !GetAtt PushQueue.Arn, !GetAtt TranscribeQueue.Arn, !GetAtt RetentionQueue.Arn, !GetAtt ToolQueue.Arn]
      Events:
        Minute:
          Type: Schedule
          Properties: {Schedule: rate(1 minute)}

  SocketApi:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Sub ${AWS::StackName}-relay
      ProtocolType: WEBSOCKET
      RouteSelectionExpression: $request.body.type

  SocketIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref SocketApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${RelayFunction.Arn}/invocations

  ConnectRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref SocketApi
      RouteKey: $connect
      Target: !Sub integrations/${SocketIntegration}

  MessageRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref SocketApi
      RouteKey: $default
      Target: !Sub integrations/${SocketIntegration}

  DisconnectRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref SocketApi
      RouteKey: $disconnect
      Target: !Sub integrations/${SocketIntegration}

  SocketStage:
    Type: AWS::ApiGatewayV2::Stage
    DependsOn: [ConnectRoute, MessageRoute, DisconnectRoute]
    Properties:
      ApiId: !Ref SocketApi
      StageName: live
      AutoDeploy: true

  # The functions' environment, the origin header and FirmwareLinkCheck each get a copy at deployment.
  EdgeSecret:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: Shared by CloudFront and the gateway's functions.
      GenerateSecretString: {PasswordLength: 43, ExcludePunctuation: true}

  # One origin for the API and for firmware, since a controller follows no redirect and an image is too large for a function.
  Distribution:
    Type: AWS::CloudFront::Distribution
    Properties:
      DistributionConfig:
        Enabled: true
        Comment: !Ref AWS::StackName
        HttpVersion: http2
        Origins:
          - Id: api
            DomainName: !Sub ${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
            CustomOriginConfig: {OriginProtocolPolicy: https-only, OriginSSLProtocols: [TLSv1.2]}
            OriginCustomHeaders:
              - {HeaderName: x-origin-secret, HeaderValue: !Sub "{{resolve:secretsmanager:${EdgeSecret}}}"}
          - Id: bucket
            DomainName: !GetAtt Bucket.RegionalDomainName
            OriginAccessControlId: !GetAtt BucketAccess.Id
            S3OriginConfig: {OriginAccessIdentity: ""}
        DefaultCacheBehavior:
          TargetOriginId: api
          ViewerProtocolPolicy: https-only
          AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
          CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad # CachingDisabled
          OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac # AllViewerExceptHostHeader
          FunctionAssociations:
            - {EventType: viewer-request, FunctionARN: !GetAtt ViewerHeaders.FunctionARN}
        CacheBehaviors:
          - PathPattern: /firmware/fw_*
            TargetOriginId: bucket
            ViewerProtocolPolicy: https-only
            AllowedMethods: [GET, HEAD]
            CachePolicyId: 658327ea-f89d-4fab-a63d-7e88639e58f6 # CachingOptimized, which ignores the query
            FunctionAssociations:
              - {EventType: viewer-request, FunctionARN: !GetAtt FirmwareLinkCheck.FunctionARN}
        # By default an error is kept for 10 s, and one caller's could be served to another.
        CustomErrorResponses:
          - {ErrorCode: 404, ErrorCachingMinTTL: 0}
          - {ErrorCode: 500, ErrorCachingMinTTL: 0}
          - {ErrorCode: 502, ErrorCachingMinTTL: 0}
          - {ErrorCode: 503, ErrorCachingMinTTL: 0}
          - {ErrorCode: 504, ErrorCachingMinTTL: 0}

  # CloudFront's names are global, and at most 64 characters long, so they are made from the stack's id.
  ViewerHeaders:
    Type: AWS::CloudFront::Function
    Properties:
      Name: !Sub ["viewer-${Id}", {Id: !Select [2, !Split [/, !Ref AWS::StackId]]}]
      AutoPublish: true
      FunctionConfig: {Runtime: cloudfront-js-2.0, Comment: Tells the API who called and by what name.}
      FunctionCode: |
        function handler(event) {
          const request = event.request;
          request.headers['x-viewer-host'] = {value: request.headers.host.value};
          request.headers['x-viewer-ip'] = {value: event.viewer.ip};
          return request;
        }

  # It runs before the cache is asked, so it guards cached images too. shared/firmware makes the links.
  FirmwareLinkCheck:
    Type: AWS::CloudFront::Function
    Properties:
      Name: !Sub ["firmware-${Id}", {Id: !Select [2, !Split [/, !Ref AWS::StackId]]}]
      AutoPublish: true
      FunctionConfig: {Runtime: cloudfront-js-2.0, Comment: Refuses a firmware link that is forged or has expired.}
      FunctionCode: !Sub |
        const crypto = require('crypto');
        function sign(text) {
          return crypto.createHmac('sha256', '{{resolve:secretsmanager:${EdgeSecret}}}').update(text).digest('base64url');
        }
        function handler(event) {
          const request = event.request, query = request.querystring;
          // Both tokens are signed again, so that the time of the comparison tells nothing.
          if (query.expires && query.token && Number(query.expires.value) * 1000 > Date.now() &&
              sign(query.token.value) === sign(sign(request.uri + '\n' + query.expires.value))) {
            return request;
          }
          return {statusCode: 403, statusDescription: 'Forbidden'};
        }

  BucketAccess:
    Type: AWS::CloudFront::OriginAccessControl
    Properties:
      OriginAccessControlConfig:
        Name: !Sub ["bucket-${Id}", {Id: !Select [2, !Split [/, !Ref AWS::StackId]]}]
        OriginAccessControlOriginType: s3
        SigningBehavior: always
        SigningProtocol: sigv4

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: cloudfront.amazonaws.com}
            Action: s3:GetObject
            Resource: !Sub ${Bucket.Arn}/firmware/*
            Condition:
              StringEquals:
                AWS:SourceArn: !Sub arn:${AWS::Partition}:cloudfront::${AWS::AccountId}:distribution/${Distribution}

  # Routes are in the definition, not in events: a permission for each would overflow a function's policy.
  HttpApi:
    Type: AWS::Serverless::HttpApi
    Properties:
      FailOnWarnings: true
      DefinitionBody:
        openapi: 3.0.1
        info: {title: !Ref AWS::StackName, version: "1"}
        # begin generated: make generate
        components:
          x-amazon-apigateway-integrations:
            account:
              type: aws_proxy
              httpMethod: POST
              payloadFormatVersion: "2.0"
              uri: !GetAtt AccountFunction.Arn
            commands:
              type: aws_proxy
              httpMethod: POST
              payloadFormatVersion: "2.0"
              uri: !GetAtt CommandsFunction.Arn
            connections:
              type: aws_proxy
              httpMethod: POST
              payloadFormatVersion: "2.0"
              uri: !GetAtt ConnectionsFunction.Arn
            controls:
              type: aws_proxy
              httpMethod: POST
              payloadFormatVersion: "2.0"
              uri: !GetAtt ControlsFunction.Arn
            devices:
              type: aws_proxy
              httpMethod: POST
              payloadFormatVersion: "2.0"
              uri: !GetAtt DevicesFunction.Arn
            environments:
              type: aws_proxy
              httpMethod: POST
              payloadFormatVersion: "2.0"
              uri: !GetAtt EnvironmentsFunction.Arn
            fleet:
              type: aws_proxy
              httpMethod: POST
              payloadFormatVersion: "2.0"
              uri: !GetAtt FleetFunction.Arn
            inbox:
              type: aws_proxy
              httpMethod: POST
              payloadFormatVersion: "2.0"
              uri: !GetAtt InboxFunction.Arn
            media:
              type: aws_proxy
              httpMethod: POST
              payloadFormatVersion: "2.0"
              uri: !GetAtt MediaFunction.Arn
            schedules:
              type: aws_proxy
              httpMethod: POST
              payloadFormatVersion: "2.0"
              uri: !GetAtt SchedulesFunction.Arn
            threads:
              type: aws_proxy
              httpMethod: POST
              payloadFormatVersion: "2.0"
              uri: !GetAtt ThreadsFunction.Arn
        paths:
          /health:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/discovery:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/auth/config:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/users/dev:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/tokens:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/tokens/{tokenId}:
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/tokens/revoke:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/sign-in-links:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/sign-in-links/{linkId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/sessions:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/session:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/logins:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/logins/{userCode}/poll:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/logins/{userCode}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/logins/{userCode}/confirm:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/logins/{userCode}/deny:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/onboarding:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/audit:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/auth/authorizations:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/auth/callback:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/auth/clerk:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/auth/sessions:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/billing/plans:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/billing/subscription:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/billing/webhook:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/observability/summary:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/observability/alerts:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/observability/beta-readiness:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/background/liveness:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/support/diagnostics:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/settings/remote-access:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/settings/remote-access/serve:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/account/export:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/account/deletion:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
          /v1/intents:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/commands"}}
          /v1/requests/{clientRequestId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/commands"}}
          /v1/commands:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/commands"}}
          /v1/commands/{commandId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/commands"}}
          /v1/commands/{commandId}/events:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/commands"}}
          /v1/commands/{commandId}/cancel:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/commands"}}
          /v1/commands/{commandId}/withdraw:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/commands"}}
          /v1/commands/{commandId}/approve:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/commands"}}
          /v1/commands/{commandId}/reject:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/commands"}}
          /v1/device/intents:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/commands"}}
          /v1/device/requests/{clientRequestId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/commands"}}
          /v1/device/outcomes/{outcomeId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/commands"}}
          /v1/device/approvals:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/commands"}}
          /v1/device/approvals/{commandId}/approve:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/commands"}}
          /v1/device/approvals/{commandId}/reject:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/commands"}}
          /v1/connections/catalog:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connections:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connections/{connectionId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connections/{connectionId}/test:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connections/{connectionId}/catalog:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connections/{connectionId}/permissions:
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connections/{connectionId}/test-runs:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connections/{connectionId}/grants:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connections/{connectionId}/grants/{grantId}:
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/tool-calls/{callId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connections/{connectionId}/authorize:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/oauth/callback:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connection-authorizations:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connection-intents:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connection-intents/{intentId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connection-intents/{intentId}/setup-options:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connection-intents/{intentId}/provider:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connection-intents/{intentId}/complete:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connection-intents/{intentId}/decline:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/tool-approvals:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/tool-approvals/{approvalId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/tool-approvals/{approvalId}/approve:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/tool-approvals/{approvalId}/reject:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/app-frame:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}/parts/{partId}/requests:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/connectors/agent-tokens:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/agent/connections/search:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/agent/connections/request:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/agent/tools/search:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/agent/tools/describe:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/agent/tools/execute:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/agent/tools/batch:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/agent/tool-calls/{callId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/agent/notify:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/agent/jobs/start:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/agent/jobs/status:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/agent/jobs/cancel:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/connections"}}
          /v1/device-profiles:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
          /v1/device-profiles/{profileId}:
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
          /v1/devices/{deviceId}/profile:
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
          /v1/actions:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
          /v1/actions/{actionId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
          /v1/actions/{actionId}/run:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
          /v1/macro-runs/{runId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
          /v1/device/actions/{actionId}/run:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
          /v1/macros:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
          /v1/macros/{macroId}:
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
          /v1/macros/{macroId}/run:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
          /v1/device/macros:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
          /v1/device/macros/{macroId}/run:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
          /v1/devices/{deviceId}/controls:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
          /v1/device/controls:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
          /v1/device/controls/ack:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/controls"}}
          /v1/devices:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/devices"}}
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/devices"}}
          /v1/devices/{deviceId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/devices"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/devices"}}
          /v1/devices/{deviceId}/revoke:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/devices"}}
          /v1/devices/{deviceId}/config:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/devices"}}
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/devices"}}
          /v1/device/heartbeat:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/devices"}}
          /v1/device/config:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/devices"}}
          /v1/connectors/{connectorId}/rotation-sessions:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/connectors/{connectorId}/rotate:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/t3/connect-sessions:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/t3/connect-sessions/{sessionId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/t3/environments:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/t3/environments/{environmentId}/check:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/t3/environments/{environmentId}/snapshot:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/t3/environments/{environmentId}:
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/t3/environments/{environmentId}/archive:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/t3/environments/{environmentId}/restore:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/t3/environments/{environmentId}/dependencies:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/t3/environments/{environmentId}/catalogue:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/t3/environments/{environmentId}/harnesses:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/t3/environments/{environmentId}/capabilities:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/settings/t3-compatibility:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/t3/connect-sessions/redeem:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/device/environments:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/device/config/environment:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/connectors:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/connectors/{connectorId}:
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/connectors/enroll:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/connectors/ticket:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/connectors/messages:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/connectors/self/revoke:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/environments"}}
          /v1/hardware/boards:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/factory/devices:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/factory/batches:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/devices/claim:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/devices/{deviceId}/rotate-secret:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/devices/{deviceId}/transfer-reset:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/device/credentials/stage:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/device/credentials/ack:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/device/setup-code:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/gateway-profiles:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/gateway-profiles/{gatewayProfileId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/devices/{deviceId}/gateway:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/devices/{deviceId}/gateway/rollback:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/device/gateway:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/device/gateway/switch:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/factory/firmware/releases:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/factory/firmware/releases/upload:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/factory/firmware/uploads:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/factory/firmware/uploads/{releaseId}/finalize:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/factory/firmware/releases/{releaseId}:
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/firmware/releases:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/devices/{deviceId}/firmware-policy:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/device/firmware:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/device/firmware/status:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/device/firmware/report:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/device/firmware/artifacts/{sha256}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/release-rollouts:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/release-rollouts/{rolloutId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/release-rollouts/{rolloutId}/actions:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/fleet"}}
          /v1/notifications:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
          /v1/notifications/{notificationId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
          /v1/notifications/read-all:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
          /v1/notifications/{notificationId}/read:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
          /v1/settings/notifications:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
          /v1/push/config:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
          /v1/push/subscriptions:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
          /v1/push/subscriptions/revoke:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
          /v1/push/subscriptions/{subscriptionId}:
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
          /v1/push/test:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
          /v1/push/deliveries:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
          /v1/webhooks:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
          /v1/webhooks/{webhookId}:
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
          /v1/webhooks/{webhookId}/deliveries:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/inbox"}}
          /v1/media/uploads:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/media/uploads/{sessionId}/content:
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/media/uploads/{sessionId}/finalize:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/media/uploads/{sessionId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/media:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/companion-handoffs:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/companion-handoffs/{handoffId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/companion-handoffs/claim:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/media/{mediaId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/media/{mediaId}/record:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/media/{mediaId}/content:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/media/{mediaId}/transcript:
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/media/{mediaId}/describe:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/media/{mediaId}/transcribe:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/media/jobs:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/media/jobs/{jobId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/media/jobs/{jobId}/transcript:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/media/jobs/retry-configuration:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/media/purge-expired:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/settings/privacy:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/devices/{deviceId}/voice-auto-send:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}/parts:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}/parts/{partId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}/parts/{partId}/content:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}/parts/{partId}/app:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}/parts/{partId}/cancel:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/agent/files:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/agent/files/{partId}/finalize:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/device/media/uploads:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/device/media/uploads/{sessionId}/content:
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/device/media/uploads/{sessionId}/finalize:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/device/media/uploads/{sessionId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/device/media:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/device/companion-handoffs:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/device/companion-handoffs/{handoffId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/device/media/jobs/{jobId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/media"}}
          /v1/schedules:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/schedules"}}
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/schedules"}}
          /v1/schedules/preview:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/schedules"}}
          /v1/schedules/{scheduleId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/schedules"}}
            put: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/schedules"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/schedules"}}
          /v1/schedules/{scheduleId}/run:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/schedules"}}
          /v1/schedules/{scheduleId}/runs:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/schedules"}}
          /v1/schedules/{scheduleId}/runs/{scheduleRunId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/schedules"}}
          /v1/inbox:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
            patch: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}/commands:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}/approvals:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}/user-input:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}/approvals/{requestId}:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}/user-input/{requestId}:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/t3/environments/{environmentId}/threads:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}/settings:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}/archive:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}/messages:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}/turns/{turnId}/diff:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/t3/environments/{environmentId}/threads/{threadId}/watch:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
            delete: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/events/ticket:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/events:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/display:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/device/provider-approvals/{requestId}:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/device/user-input/{requestId}:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/device/threads:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/device/projects:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/device/config/thread:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/device/config/project:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/device/thread-output:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/device/state:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/device/display:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/device/events/ticket:
            post: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /v1/device/events:
            get: {x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/threads"}}
          /$default:
            x-amazon-apigateway-any-method: {isDefaultRoute: true, x-amazon-apigateway-integration: {$ref: "#/components/x-amazon-apigateway-integrations/account"}}
        # end generated

Outputs:
  GatewayUrl:
    Value: !Sub https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  DistributionUrl:
    Description: The address for controllers. Only it can serve them an image of over 4 MiB in one piece.
    Value: !Sub https://${Distribution.DomainName}
  TableName:
    Value: !Ref Table
  BucketName:
    Value: !Ref Bucket
  WorkQueueUrl:
    Value: !Ref WorkQueue
  PushQueueUrl:
    Value: !Ref PushQueue
  ToolQueueUrl:
    Value: !Ref ToolQueue
  TranscribeQueueUrl:
    Value: !Ref TranscribeQueue
  RetentionQueueUrl:
    Value: !Ref RetentionQueue
