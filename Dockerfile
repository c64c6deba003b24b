FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build

# Runs the scripts that make the sample data.
FROM build AS tools
USER node

FROM node:24-slim AS trawl
ENV NODE_ENV=production
WORKDIR /app
COPY package.json package-lock.json LICENSE NOTICE ./
RUN npm ci --omit=dev --ignore-scripts && npm cache clean --force
COPY --from=build /app/proto proto
COPY --from=build /app/dist dist
RUN ln -s /app/dist/trawl.cjs /usr/local/bin/trawl
# The number of the user `node`. Kubernetes can tell only from a number that it is not root.
USER 1000
ENTRYPOINT ["node", "/app/dist/trawl.cjs"]
