apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: any-watched-workload
spec:
  template:
    metadata:
      labels:
        panewatch: watched
    spec:
      # A pane's pid means nothing from another process namespace.
      shareProcessNamespace: true
      containers:
        - name: panewatch
          image: panewatch:local
          args: [serve]
          env:
            - name: PANEWATCH_LISTEN
              value: 0.0.0.0:3848
            - name: PANEWATCH_STATE_DIR
              value: /state/panewatch
            - name: PANEWATCH_CLAUDE_DIR
              value: /claude
            - name: TMUX_TMPDIR
              value: /run/tmux
          ports:
            - name: panewatch
              containerPort: 3848
          startupProbe:
            httpGet:
              path: /-/healthy
              port: panewatch
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet:
              path: /-/healthy
              port: panewatch
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /-/ready
              port: panewatch
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 50m
              memory: 96Mi
            # These leave room for the process that indexes transcripts, which may take a core and 200 MB for a while.
            # A container that is over its CPU limit is paused as a whole, polling included, whatever the priorities.
            limits:
              cpu: 1500m
              memory: 384Mi
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          # The first three are at the same paths as in the agents' container, since panes and transcripts name them.
          volumeMounts:
            - name: tmux
              mountPath: /run/tmux
            - name: claude
              mountPath: /claude
              readOnly: true
            - name: workspace
              mountPath: /workspace
              readOnly: true
            - name: panewatch-state
              mountPath: /state
            - name: panewatch-tmp
              mountPath: /tmp
      volumes:
        - name: panewatch-state
          emptyDir: {}
        - name: panewatch-tmp
          emptyDir: {}
